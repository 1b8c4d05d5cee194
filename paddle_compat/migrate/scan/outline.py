"""A source file's imports, and how sure a line is to run, found without parsing it.

`run` reads whole projects this way as it starts, some hundred times faster than a syntax tree is walked.
"""

import re
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

_COMMENT = re.compile(r"#.*")
_IMPORT = re.compile(r"import(?<!\wimport)(?:[ \t]*\(([^)]*)\)|[ \t]+([^\n;]*(?:(?<=\\)\n[^\n;]*)*))")
_BEFORE_IMPORT = re.compile(r"(?:[^'\"]*[:;])?[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?")
_BY_CALL = re.compile(r"import_module\(f?['\"](\w+(?:\.\w+)*)")
_HEADER = re.compile(r"(if|elif|else|try|except|def|async|while|for|with|class|finally)\b")
#: A condition that asks what this Paddle has: a name, a version or a kind of device.
_PROBE = re.compile(
    r"hasattr\(|find_spec\(|is_compiled_with_(?!cuda)|(?i:version|\b_?(?:has|is)_(?:paddle|fluid))"
)
#: In lines. A longer `try` is around a whole job, and has no other way to do it.
_SHORT_TRY = 8


class Standing(IntEnum):
    #: The code expects that it may fail, or asks first.
    GUARDED = 0
    #: It is under a condition.
    MAYBE = 1
    #: It runs when its function is called.
    CALLED = 2
    ALWAYS = 3


class Import(NamedTuple):
    #: With leading dots if it is relative.
    path: str
    #: The variable that it sets, and what that stands for.
    variable: str
    meaning: str
    position: int


def _without_long_strings(text: str) -> str:
    for quotes in ('"""', "'''"):
        if quotes in text:
            parts = text.split(quotes)
            parts[1::2] = ("\n" * part.count("\n") for part in parts[1::2])
            text = "".join(parts)
    return text


class Outline:
    def __init__(self, text: str, is_main: bool = True) -> None:
        #: Without comments and docstrings, but with every line.
        self.text = _COMMENT.sub("", _without_long_strings(text))
        self.is_main = is_main

    @cached_property
    def imports(self) -> list[Import]:
        text, found = self.text, []
        for match in _IMPORT.finditer(text):
            start = match.start()
            before = _BEFORE_IMPORT.fullmatch(text, text.rfind("\n", max(start - 500, 0), start) + 1, start)
            for item in (match[1] or match[2] or "").replace("\\", " ").split(",") if before else ():
                if before and (words := item.split()):
                    module = before[1] or ""
                    path = f"{module}{'.' * bool(module.strip('.'))}{words[0]}"
                    is_root = not module and len(words) == 1
                    root = path.partition(".")[0]
                    found.append(Import(path, *((root, root) if is_root else (words[-1], path)), start))
        return found + [Import(match[1], "", "", match.start()) for match in _BY_CALL.finditer(text)]

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    def line_of(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def standing(self, position: int, is_import: bool = False) -> Standing:
        """By the blocks around it. Text in a string counts as guarded."""
        before = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        if is_import and (not before or before.startswith("from ")):
            return Standing.ALWAYS
        number = self.line_of(position) - 1
        if before.count('"') % 2 or before.count("'") % 2 or _PROBE.search(before):
            return Standing.GUARDED
        if re.search(r"\bif\b.*hasattr\(", self._lines[number][:1000]):
            return Standing.GUARDED
        standing, depth = Standing.ALWAYS, len(before) + 1
        for above in range(number, -1, -1):
            code = self._lines[above].lstrip()
            indent = len(self._lines[above]) - len(code)
            if indent >= depth or not code or code[0] in ")]}":
                continue
            word = header[1] if (header := _HEADER.match(code)) else ""
            standing = min(standing, self._inside(word, code, above, number, is_import))
            # A later branch leads on to the `if` or `try` that it belongs to.
            depth = indent + (word in ("elif", "else", "except", "finally"))
            if not depth or not standing:
                break
        return standing

    def _inside(self, word: str, code: str, header: int, line: int, is_import: bool) -> Standing:
        if word in ("if", "elif") and "__name__" in code:
            return Standing.CALLED if self.is_main else Standing.GUARDED
        if word in ("if", "elif"):
            if header == line and word == "if" and not code.partition(":")[2].strip():
                return Standing.ALWAYS  # It is in the condition.
            return Standing.GUARDED if _PROBE.search(code) else Standing.MAYBE
        if word == "try":
            ends_soon = any(text.lstrip().startswith("except") for text in self._lines[header:][:_SHORT_TRY])
            return Standing.GUARDED if is_import or ends_soon else Standing.ALWAYS
        if word == "except":
            return Standing.GUARDED
        return Standing.CALLED if word in ("def", "async") else Standing.ALWAYS
