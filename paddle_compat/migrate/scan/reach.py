"""The source files that a program imports, in its project and in installed packages. None of them is run."""

import importlib.util
import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ..._core.namespace import PACKAGE
from .files import LIMITS, Location, Unreadable, decode
from .installed import Package, packages_in
from .outline import Outline, Standing

#: In bytes of source that are read whole in the search for clues. It keeps that within 0.2 s.
BUDGET = 700_000
_PASSED_OVER = {"paddle", PACKAGE, "pip", *sys.stdlib_module_names}
_NOT_IMPORTED = {"__pycache__", "tests", "test", "examples", "benchmarks"}
#: Scripts put a folder above their own on `sys.path`, up to this far.
_LEVELS_UP = 3
#: In bytes: how much of a file holds its imports.
_HEAD = 5000
#: An import of Paddle, or a test for one of its names.
_PADDLE_LINE = re.compile(rb"\n(?:(?:from|import) paddle[. ](?:[^\n(]*\([^)]*|.*)|if not hasattr\(paddle.*)")
#: In files: a package up to this size is read whole.
_SMALL = 40


class Source(NamedTuple):
    path: str
    text: str
    outline: Outline
    #: The installed package that it is in, if any.
    package: Package | None
    #: Importing the program imports this file, whatever happens.
    is_certain: bool
    #: Only its top was read, for the imports there.
    imports_only: bool


class _Waiting(NamedTuple):
    path: str
    package: Package | None = None
    is_certain: bool = True


class Reach:
    """Iterate over it for the files.

    With a `budget` in bytes it is after clues alone. Past the budget, and in a large installed package, it reads
    only the top of a file. It also looks through all of a package that is built on Paddle, since some load their
    parts by name.
    """

    def __init__(self, scripts: Sequence[str], budget: int | None = None, module: str = "") -> None:
        self._scripts, self._budget, self._spent = set(map(os.path.abspath, scripts)), budget, 0
        self._waiting = deque(_Waiting(os.path.abspath(path)) for path in scripts if os.path.isfile(path))
        self._seen, self._lines = set[str](), set[bytes]()
        self._names_in, self._root = cache(_names_in), cache(self._find_root)
        self._home = os.path.dirname(self._waiting[0].path) if self._waiting else os.getcwd()
        #: The files of each package that is looked through.
        self._whole: dict[Package, list[str]] = {}
        if module:
            self._follow(_Waiting(os.path.join(self._home, "-m")), Outline(f"import {module}.__main__"))
            self._scripts.update(file.path for file in self._waiting)

    @classmethod
    def beyond(cls, outlines: Sequence[tuple[Location, Outline]], budget: int | None = None) -> "Reach":
        """What files that have been read already go on to import."""
        reach = cls([], budget)
        reach._seen.update(os.path.abspath(at.file) for at, _ in outlines)
        for at, outline in outlines:
            reach._home = os.path.dirname(os.path.abspath(at.file))
            reach._follow(_Waiting(os.path.abspath(at.file)), outline)
        return reach

    def __iter__(self) -> Iterator[Source]:
        while self._waiting and (self._budget is None or self._spent < 2 * self._budget):
            yield from self._visit(self._waiting.popleft(), follow=True)
        for package, paths in self._whole.items():
            for path in paths:
                yield from self._visit(_Waiting(path, package, is_certain=False), follow=False)

    def _visit(self, file: _Waiting, follow: bool) -> Iterator[Source]:
        if file.path in self._seen:
            return
        self._seen.add(file.path)
        imports_only = bool(file.package and len(self._whole.get(file.package, ())) > _SMALL)
        is_head = imports_only or (self._budget is not None and self._spent > self._budget)
        size = _HEAD if is_head else self._budget or LIMITS["script"]
        with suppress(OSError, Unreadable):
            with open(file.path, "rb", buffering=0) as opened:
                data = opened.read(size)
            self._spent += len(data)
            is_telling = not imports_only or self._tells_more(data)
            if follow or is_telling:
                text = decode(data[: data.rfind(b"\n") + 1] if len(data) == size else data)
                outline = Outline(text, file.path in self._scripts)
                if follow:
                    self._follow(file, outline)
                if is_telling:
                    yield Source(file.path, text, outline, file.package, file.is_certain, imports_only)

    def _tells_more(self, head: bytes) -> bool:
        """Most files of a package import the same few things."""
        lines = set(_PADDLE_LINE.findall(b"\n" + head))
        is_new = not lines <= self._lines
        self._lines |= lines
        return is_new

    def _follow(self, file: _Waiting, outline: Outline) -> None:
        folder = os.path.dirname(file.path)
        for path, _, _, position in outline.imports:
            parts = path.lstrip(".").split(".")
            if parts[0] in _PASSED_OVER and path[0] != ".":
                continue
            standing = outline.standing(position, is_import=True)
            # What a package imports on demand is mostly for other programs, and other frameworks.
            if standing < Standing.ALWAYS and file.package:
                continue
            if dots := len(path) - len(path.lstrip(".")):
                site, package = os.path.normpath(folder + "/.." * (dots - 1)), file.package
            elif root := self._root(parts[0], "" if file.package else folder):
                site, package = root
            else:
                continue
            if package and package.is_built_on_paddle and self._budget and package not in self._whole:
                self._whole[package] = list(_python_files(os.path.join(site, parts[0])))
            is_certain = file.is_certain and standing >= (Standing.CALLED if package else Standing.ALWAYS)
            add = self._waiting.appendleft if is_certain and not package else self._waiting.append
            for found in self._files(site, parts):
                if found not in self._seen:
                    add(_Waiting(found, package, is_certain))

    def _files(self, folder: str, parts: Iterable[str]) -> Iterator[str]:
        """Those that importing `parts` from `folder` runs."""
        for part in parts:
            if f"{part}.py" in self._names_in(folder):
                yield os.path.join(folder, f"{part}.py")
            if part not in self._names_in(folder):
                return
            folder = os.path.join(folder, part)
            if "__init__.py" in self._names_in(folder):
                yield os.path.join(folder, "__init__.py")

    def _find_root(self, name: str, beside: str) -> tuple[str, Package | None] | None:
        """The folder that a top-level name is imported from, unless it is a package with no tie to Paddle."""

        def holding(folders: Iterable[str]) -> str | None:
            return next((f for f in folders if {name, f"{name}.py"} & self._names_in(f)), None)

        site = holding([self._home] * bool(beside) + [os.path.abspath(entry) for entry in sys.path])
        if site is None and beside:
            above = (os.path.normpath(self._home + "/.." * up) for up in range(1, _LEVELS_UP + 1))
            site = _by_a_finder(name) or holding([beside, os.getcwd(), *above])
        if site is None or (packages := packages_in(site)) is None:
            return (site, None) if site else None
        return (site, packages[name]) if name in packages else None


def _names_in(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def _by_a_finder(name: str) -> str | None:
    """For an editable install."""
    try:
        spec = importlib.util.find_spec(name) if name.isidentifier() else None
    except (ImportError, ValueError):
        return None
    place = next(iter(spec.submodule_search_locations or ()), spec.origin) if spec else None
    return os.path.dirname(place) if place else None


def _python_files(top: str) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(set(folders) - _NOT_IMPORTED)
        yield from (os.path.join(folder, name) for name in sorted(names) if name.endswith(".py"))
