"""Writes the inventory of the installed Paddle's namespace. Run it with a real Paddle's Python, 3.7 or later.

    python tools/inventory.py [FOLDER]

It holds names, which of them are one object, and the values of plain constants: nothing else of Paddle's.
`paddle_compat/_core/names/inventory.py` describes the format.
"""

from __future__ import annotations

import ast
import contextlib
import dis
import gzip
import importlib
import inspect
import io
import os
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType

FOLDER = Path(__file__).resolve().parents[1] / "paddle_compat" / "_core" / "names" / "releases"
#: Not part of the namespace, or a program that importing would start.
_SKIPPED = {"__main__", "tests", "libs", "include", "setup"}
#: Python shares equal values of these types, so that being one object says nothing about two names.
_PLAIN = (str, bytes, int, float, bool, tuple, frozenset, type(None))


def _path(module_name: object) -> str | None:
    """A module's name as the inventory spells it, if it is Paddle's. `base` is filed under its older name."""
    parts = str(module_name).split(".")
    if parts[0] in ("core_avx", "core_noavx", "libpaddle"):
        parts[:0] = ["paddle", "fluid"]
    if parts[:2] == ["paddle", "base"]:
        parts[1] = "fluid"
    return ".".join(parts) if parts[0] == "paddle" else None


def _files(folder: Path, package: str) -> Iterator[tuple[str, Path]]:
    for entry in sorted(folder.iterdir()):
        if entry.stem.isidentifier() and entry.stem not in _SKIPPED and not entry.stem.startswith("__"):
            if entry.suffix == ".py":
                yield f"{package}.{entry.stem}", entry
            elif entry.is_dir() and any(entry.rglob("*.py")):
                yield f"{package}.{entry.name}", entry / "__init__.py"
                yield from _files(entry, f"{package}.{entry.name}")


def _members(owner: object) -> dict[str, object]:
    items = getattr(owner, "__dict__", {}).items()
    return {n: value for n, value in items if str(n).isidentifier() and not n.startswith("__")}


def _outline(name: str, file: Path) -> ModuleType:
    """For a module that needs a library that isn't installed: empty objects under the names that it defines."""
    module = ModuleType(name)
    with contextlib.suppress(OSError, SyntaxError):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                methods = {part.name: len for part in node.body if isinstance(part, ast.FunctionDef)}
                setattr(module, node.name, type(node.name, (), {**methods, "__module__": name}))
            elif isinstance(node, ast.FunctionDef):
                setattr(module, node.name, lambda: None)
                getattr(module, node.name).__module__ = name
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                vars(module).setdefault(node.targets[0].id, object())
    vars(module).pop("__all__", None)
    return module


def _read_modules() -> dict[str, tuple[ModuleType, dict[str, object]]]:
    """Each module with its attributes. Where importing a module replaces a function, the function counts."""
    paddle = importlib.import_module("paddle")
    first = {name: _members(module) for name, module in list(sys.modules.items()) if _path(name)}
    files, outlines = list(_files(Path(str(paddle.__file__)).parent, "paddle")), {}
    # `fluid.distributed` registers the same protobuf messages as `pslib`, so only the first of them imports.
    for name, file in sorted(files, key=lambda item: item[0].startswith("paddle.fluid.distributed")):
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                first.setdefault(name, _members(importlib.import_module(name)))
        except (Exception, SystemExit) as error:
            print(f"{name} doesn't import: {error!r:.100}", file=sys.stderr)
            outlines[name] = _outline(name, file)
            first[name] = {}
    modules: dict[str, tuple[ModuleType, dict[str, object]]] = {}
    waiting = [(name, outlines.get(name) or sys.modules.get(name)) for name in sorted(first, reverse=True)]
    while waiting:
        name, module = waiting.pop()
        path = _path(name)
        if path and path not in modules and isinstance(module, ModuleType):
            members = {**_members(module), **first.get(name, {})}
            modules[path] = module, members
            waiting[:0] = [(m.__name__, m) for m in members.values() if isinstance(m, ModuleType)]
    return modules


def _foreign(value: object) -> str | None:
    """Where another library has this object."""
    if isinstance(value, ModuleType):
        return value.__name__
    home = getattr(value, "__module__", None)
    if isinstance(home, str) and not _path(home) and home in sys.modules:
        names = [name for name, other in vars(sys.modules[home]).items() if other is value]
        return f"{home}:{names[0]}" if names else None
    return None


def _constants(module: ModuleType) -> Iterator[tuple[str, object]]:
    """Those with a name in capitals and a literal value, which is the same on every machine."""
    file = str(getattr(module, "__file__", ""))
    for node in (
        ast.parse(Path(file).read_bytes()).body if file.endswith(".py") and os.path.isfile(file) else ()
    ):
        name = getattr(node.targets[0], "id", "") if isinstance(node, ast.Assign) else ""
        if isinstance(node, ast.Assign) and name.isupper():
            with contextlib.suppress(ValueError, TypeError):
                value = ast.literal_eval(node.value)
                # What is empty, or a flag, is state that changes. A text of several lines is code or prose.
                is_constant = (
                    (value or value == 0) and not isinstance(value, bool) and "\\n" not in ascii(value)
                )
                if is_constant and value == vars(module).get(name):
                    yield name, vars(module)[name]


class _Writer:
    def __init__(self, modules: dict[str, tuple[ModuleType, dict[str, object]]]) -> None:
        self.modules = modules
        self.uses = Counter(self._key(*item) for _, members in modules.values() for item in members.items())
        self.constants = {self._key(*item) for module, _ in modules.values() for item in _constants(module)}
        self.numbers: dict[object, int] = {}
        self.lines: list[str] = []

    @staticmethod
    def _key(name: str, value: object) -> object:
        return (name, id(value)) if type(value) in _PLAIN else id(value)

    def _object(self, name: str, value: object) -> str:
        if isinstance(value, ModuleType) and _path(value.__name__):
            return f"m{_path(value.__name__)}"
        foreign = _foreign(value)
        if foreign:
            return f"x{foreign}"
        is_instance = bool(_path(type(value).__module__))
        if isinstance(value, type):
            kind = "e" if issubclass(value, BaseException) else "c"
        else:
            kind = "f" if callable(value) and not is_instance else "v"
        has_members, key = kind in "ce" or is_instance, self._key(name, value)
        if key in self.constants:
            kind = "k"
        elif not has_members and self.uses[key] < 2:
            return kind
        if key not in self.numbers:
            self.numbers[key] = len(self.numbers)
            if kind == "k":
                text = (
                    "{" + ", ".join(sorted(map(ascii, value))) + "}"
                    if isinstance(value, set)
                    else ascii(value)
                )
                self.lines.append(f"k{self.numbers[key]} {text}")
            elif has_members:
                self._describe(f"{kind}{self.numbers[key]}", value)
        return f"{kind}{self.numbers[key]}"

    def _describe(self, label: str, owner: object) -> None:
        bases = owner.__bases__ if isinstance(owner, type) else (type(owner),)
        words = [f"^={self._object('', base)}" for base in bases if not _foreign(base)]
        for name, value in sorted(_members(owner).items()):
            kind = "f" if callable(value) or isinstance(value, (classmethod, staticmethod)) else "v"
            words.append(f"{name}={self._object(name, value) if isinstance(value, type) else kind}")
        start = vars(owner).get("__init__") if isinstance(owner, type) else None
        if isinstance(start, FunctionType):
            steps = dis.get_instructions(inspect.unwrap(start))
            fields = {step.argval for step in steps if step.opname == "STORE_ATTR"}
            words += [f"{name}=v" for name in sorted(fields - set(dir(owner)))]
        self.lines.append(" ".join([label, *words, ""]))

    def text(self) -> str:
        for path, (module, members) in sorted(self.modules.items()):
            listed: set[object] = set(vars(module).get("__all__", [n for n in members if n[0] != "_"]))
            words = []
            for name, value in sorted(members.items()):
                own = _path(getattr(value, "__module__", None)) == path
                words.append(f"{'*' * (name in listed)}{'+' * own}{name}={self._object(name, value)}")
            self.lines.append(" ".join([path, *words, ""]))
        return "".join(f"{line}\n" for line in self.lines)


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    del (
        sys.argv[1:],
        sys.path[0],
    )  # Some of Paddle's modules read arguments, or import names that tools here have.
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        text = _Writer(_read_modules()).text()
        os.chdir(folder)
    release = ".".join(sys.modules["paddle"].__version__.split(".")[:2])
    with gzip.GzipFile(f"{release}.txt.gz", "wb", mtime=0) as file:
        file.write(text.encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else FOLDER)
