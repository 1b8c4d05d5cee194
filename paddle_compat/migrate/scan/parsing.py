"""Syntax trees from scripts and notebooks, with IPython's magics, and from code that doesn't parse."""

import ast
import json
import keyword
import re
import textwrap
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from .files import Unreadable

#: An unclosed string runs to the end of its line, or of the text if it has three quotes.
_STRING_OR_COMMENT = re.compile(
    r"""\#[^\n]*
    | ('''|\"\"\") (?:\\.|.)*? (?:\1|\Z)
    | (['"]) (?:\\.|(?!\2)[^\\\n])* \2?""",
    re.VERBOSE | re.DOTALL,
)
#: Magics whose line or cell is Python, with the options that come before the code.
_RUNS_LINE = re.compile(r"%{1,2}(?:time|timeit|prun|memit)\b(?:\s+-[nrpsl]\s*\w+|\s+-\w)*\s*")
_RUNS_CELL = re.compile(r"%%(?:time|timeit|prun|memit|capture|debug|python3?|(?:writefile|file)\b.*\.py)\b")
_ESCAPE = re.compile(r"[%!?]|[\w.]+\?{1,2}\s*$|[\w, ]+=\s*[%!]")
_AUTOMAGIC = re.compile(r"(?:pip|conda|cd|ls|pwd|cat|mkdir|rm|cp|mv)(?:\s+[^\s=(,]|\s*$)")
_IMPORT = re.compile(
    r"(?:^|(?<=[:;]))[ \t]*((?:from[ \t]+[\w.]+[ \t]+)?import\b(?:[ \t]*\([\w\s,]*\)|[^\n;]*))", re.M
)
_DOTTED = re.compile(r"(?<![\w.])([^\W\d]\w*(?:\.[^\W\d]\w*){0,20})(\s*\(|\s*=(?!=))?")
#: In characters. Code that doesn't parse is far slower to search.
_BROKEN_LIMIT = 500_000


class Parsed(NamedTuple):
    tree: ast.Module
    #: Why the tree holds only the code's imports and names, and the line at fault.
    fault: str = ""
    line: int | None = None


def cells(text: str) -> Iterator[tuple[int, str]]:
    """A notebook's code cells, with their positions among all its cells."""
    try:
        content = json.loads(text, strict=False)
        for number, cell in enumerate(content.get("cells") or _old_cells(content), 1):
            if cell["cell_type"] == "code":
                source = "".join(cell.get("source") or cell.get("input") or "")
                yield number, source.replace("\r\n", "\n").replace("\r", "\n")
    except json.JSONDecodeError as error:
        raise Unreadable(f"is not a notebook: its JSON breaks at line {error.lineno}") from None
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        raise Unreadable("is not a notebook: it has no list of cells") from None


def _old_cells(content: dict[str, list]) -> list:
    return [] if "cells" in content else [cell for sheet in content["worksheets"] for cell in sheet["cells"]]


def parse(text: str) -> Parsed:
    """Every node keeps the line that it has in `text`."""
    first = text.lstrip().partition("\n")[0]
    if first.startswith("%%") and not _RUNS_CELL.match(first):
        return Parsed(ast.Module([], []))
    try:
        return Parsed(_tree(text))
    except SyntaxError as error:
        if len(text) > _BROKEN_LIMIT:
            raise Unreadable(f"doesn't parse ({error.msg}), and is too long to search without that") from None
        text = _without_magics(textwrap.dedent(text))
    try:
        return Parsed(_tree(text))
    except SyntaxError as error:
        return Parsed(names_only(text), error.msg, error.lineno)


def _tree(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The code's own, such as bad escapes in strings.
        try:
            return ast.parse(text)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "it is nested too deeply") from None


def _masked(text: str) -> str:
    """Without comments, and with `0` for each string. A line that starts inside a string starts with `0`."""

    def blank(match: re.Match[str]) -> str:
        return "" if match[0].startswith("#") else " 0" + "\n0" * match[0].count("\n")

    return _STRING_OR_COMMENT.sub(blank, text)


def _without_magics(text: str) -> str:
    lines, depth, continued, in_magic = [], 0, False, False
    for line, masked in zip(text.split("\n"), _masked(text).split("\n")):
        code = line.lstrip()
        indent, ends_open = line[: len(line) - len(code)], line.rstrip().endswith("\\")
        starts_statement = not (depth or continued)
        if in_magic:
            line, masked = "", ""
        elif starts_statement and masked.lstrip().startswith("%") and (prefix := _RUNS_LINE.match(code)):
            line = indent + (code[prefix.end() :] or "pass")
        elif starts_statement and (_ESCAPE.match(masked.lstrip()) or _AUTOMAGIC.match(masked.lstrip())):
            line, masked, in_magic = indent + "pass", "", True
        lines.append(line)
        depth = max(depth + sum(map(masked.count, "([{")) - sum(map(masked.count, ")]}")), 0)
        continued, in_magic = ends_open and bool(masked), in_magic and ends_open
    return "\n".join(lines)


def names_only(text: str) -> ast.Module:
    """The imports and dotted names of any text, such as Python 2, each as a statement on its line."""
    body: list[ast.stmt] = []
    masked, line, position = _masked(text), 1, 0
    for match in (*_IMPORT.finditer(masked), None):
        for offset, code in enumerate(masked[position : match.start() if match else None].split("\n")):
            names = (found for found in _DOTTED.finditer(code) if not (found[2] or "").endswith("="))
            for found in (found for found in names if not keyword.iskeyword(found[1])):
                body += _statements(found[1] + ("()" if found[2] else ""), line + offset)
        if match:
            line += masked.count("\n", position, match.start())
            body += _statements(match[1], line)
            line, position = line + match[0].count("\n"), match.end()
    return ast.Module(body, [])


def _statements(code: str, line: int) -> list[ast.stmt]:
    try:
        return ast.increment_lineno(_tree(code), line - 1).body
    except SyntaxError:
        return []
