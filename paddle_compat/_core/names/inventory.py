"""Every module and attribute of each Paddle release, as `tools/inventory.py` recorded them.

A release is a text file with a line for each module, class and instance: its label, and then `name=object`
for each attribute. A module's label is its path, with `paddle.base` filed under `paddle.fluid`.

| In a line | Means |
|---|---|
| `*name`, `+name` | `import *` gives the name; the module defines it |
| `^=c7` | The class `c7` is a base, or the instance's class |
| `mpaddle.nn`, `xnumpy`, `xos:getcwd` | A module of Paddle's; a module or an object of another library |
| `c`, `e`, `f`, `v` | A class, an exception, a function, any other value |
| `f12` | The same, with a number that all its names share |
| `k5` | A constant. Its own line holds its value, as a Python literal |
"""

import ast
import gzip
import re
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

#: Whole packages that Paddle renamed.
RENAMED = {"base": "fluid"}
#: `fluid.core` passes on what these hold, and here they are that module.
CORES = ("paddle.fluid.core_avx", "paddle.fluid.libpaddle")
#: What these modules hold depends on the hardware that Paddle was built for, so a release may have more.
COMPILED = (*CORES, "paddle.fluid.core", "paddle._C_ops", "paddle._legacy_C_ops")


class Entry(NamedTuple):
    #: The object, such as `f12`.
    label: str
    is_exported: bool = False
    is_defined_here: bool = False

    @property
    def kind(self) -> str:
        return self.label[0]


class Release:
    def __init__(self, name: str) -> None:
        self.name = name
        self._entries: dict[str, dict[str, Entry]] = {}
        self._constants: dict[str, object] = {}

    @cached_property
    def _text(self) -> str:
        file = Path(__file__).parent / "releases" / f"{self.name}.txt.gz"
        return "\n" + gzip.decompress(file.read_bytes()).decode()

    @cached_property
    def _lines(self) -> dict[str, str]:
        return dict(line.split(" ", 1) for line in self._text.split("\n") if line)

    @cached_property
    def _submodules(self) -> dict[str, list[str]]:
        packages: dict[str, list[str]] = {}
        for package, leaf in re.findall(r"\n(paddle[\w.]*)\.(\w+) ", self._text):
            packages.setdefault(package, []).append(leaf)
        return packages

    def has_module(self, path: str) -> bool:
        return path in self._lines

    def submodules(self, path: str) -> list[str]:
        return self._submodules.get(path, [])

    def entries(self, label: str) -> dict[str, Entry]:
        """The attributes of a module, a class or an instance, with its submodules or what it inherits."""
        if label not in self._entries:
            inherited = {leaf: Entry(f"m{label}.{leaf}") for leaf in self.submodules(label)}
            own = {}
            for word in self._lines.get(label, "").split():
                marked, _, value = word.partition("=")
                if marked == "^":
                    inherited = self.entries(value) | inherited
                else:
                    own[marked.lstrip("*+")] = Entry(value, "*" in marked, "+" in marked)
            self._entries[label] = inherited | own
        return self._entries[label]

    def constant(self, entry: Entry) -> object:
        if entry.label not in self._constants:
            self._constants[entry.label] = ast.literal_eval(self._lines[entry.label])
        return self._constants[entry.label]

    def known_part(self, path: str) -> tuple[str, bool]:
        """How much of a dotted name the release has, and whether it is known to lack the rest."""
        known, label = "paddle", "paddle"
        for part in path.split(".")[1:]:
            if label not in self._lines or label in COMPILED or label[0] == "k" or part.startswith("__"):
                break
            entry = self.entries(label).get(part)
            is_renamed = label == "paddle" and any(
                old == part and new in self.entries(label) for new, old in RENAMED.items()
            )
            if entry is None or is_renamed:
                return known, True
            # A function may be named like a submodule, and only the submodule has attributes.
            is_submodule = entry.kind == "f" and self.has_module(f"{label}.{part}")
            known += f".{part}"
            if entry.kind == "v" and self.has_module(f"{label}.{part}"):  # It may stand for that module.
                break
            label = f"{label}.{part}" if is_submodule else entry.label.removeprefix("m")
        return known, False

    def has(self, path: str) -> bool:
        return not self.known_part(path)[1]

    def paths_of(self, entry: Entry) -> list[str]:
        """Each path to a numbered object, with the one where it is defined first."""
        text, found = self._text, []
        for match in re.finditer(f"={entry.label} ", text) if entry.label[1:] else ():
            line = text.rfind("\n", 0, match.start()) + 1
            owner = text[line : text.index(" ", line)]
            marked = text[text.rfind(" ", 0, match.start()) + 1 : match.start()]
            if owner.startswith("paddle"):
                found.append(("+" not in marked, f"{owner}.{marked.lstrip('*+')}"))
        return [path for _, path in sorted(found)]


release = cache(Release)


def filed(path: str) -> str:
    """A dotted name under `paddle` or `paddle_compat`, as the inventory spells it."""
    _, *parts = path.split(".")
    return ".".join(["paddle", *(RENAMED.get(part, part) for part in parts[:1]), *parts[1:]])
