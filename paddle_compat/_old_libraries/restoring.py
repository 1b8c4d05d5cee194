"""Puts each old spelling back as its library is imported."""

import functools
import importlib
import inspect
import os
import pkgutil
import sys
from collections.abc import Collection, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from .protos import ProtoLoader
from .table import LAST_WITH_OLD_PROTOS, SPELLINGS, Spelling

#: The level whose libraries a child process restores as it starts.
VARIABLE = "PADDLE_COMPAT_LIBRARIES"


def _load_on_use(package: ModuleType, name: str) -> None:
    earlier = vars(package).get("__getattr__")

    def __getattr__(wanted: str) -> object:
        if wanted == name:
            return importlib.import_module(f"{package.__name__}.{name}")
        if earlier:
            return earlier(wanted)
        raise AttributeError(f"module {package.__name__!r} has no attribute {wanted!r}")

    vars(package)["__getattr__"] = __getattr__


def _put_back(spelling: Spelling, module: ModuleType) -> None:
    *path, name = spelling.name.split(".")
    owner = functools.reduce(getattr, path, module)
    function = spelling.function
    if function and spelling.kind == "changed":
        today = getattr(owner, name)
        if spelling.keyword and spelling.keyword in inspect.signature(today).parameters:
            return

        @functools.wraps(today)
        def either_way(*args: object, **options: object) -> object:
            return function(today, *args, **options)

        setattr(owner, name, either_way)
    elif name in vars(owner):
        return
    elif spelling.kind == "loaded":
        _load_on_use(module, name)
    elif spelling.today.startswith("-"):
        setattr(owner, name, -pkgutil.resolve_name(spelling.today[1:]))
    else:
        setattr(owner, name, function or _object_at(spelling.today, module))


def _object_at(path: str, module: ModuleType) -> object:
    """A module that is still being imported isn't yet an attribute of its package."""
    if path.startswith(f"{module.__name__}."):
        return functools.reduce(getattr, path[len(module.__name__) + 1 :].split("."), module)
    return pkgutil.resolve_name(path)


class _ThenRestore:
    """Stands in for a library's loader until the library has run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self.spec = spec
        self.loader: Any = spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self.spec.loader = self.loader
        self.loader.exec_module(module)
        _finder.restore_in(self.spec.name)


class _Finder:
    def __init__(self) -> None:
        self.chosen: set[Spelling] = set()
        self.waiting: dict[str, list[Spelling]] = {}
        self.reads_old_protos = False

    def restore_in(self, name: str) -> None:
        for spelling in self.waiting.pop(name, ()):
            _put_back(spelling, sys.modules[name])

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_proto = self.reads_old_protos and name.endswith("_pb2") and not name.startswith("google.protobuf.")
        if not is_proto and name not in self.waiting:
            return None
        others = (
            finder
            for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]
            if hasattr(finder, "find_spec")
        )
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return spec
        if not is_proto:
            spec.loader = _ThenRestore(spec)  # type: ignore[assignment]
        elif isinstance(spec.loader, SourceFileLoader):
            spec.loader = ProtoLoader(name, spec.loader.path)
        return spec


_finder = _Finder()


def restore(level: str, libraries: Collection[str] | None = None) -> None:
    """Gives this process the spellings that programs of an API level had: of all libraries, or of some."""
    for spelling in SPELLINGS:
        wanted = libraries is None or spelling.module.partition(".")[0] in libraries
        if wanted and spelling.existed_at(level) and spelling not in _finder.chosen:
            _finder.chosen.add(spelling)
            _finder.waiting.setdefault(spelling.module, []).append(spelling)
    _finder.reads_old_protos |= libraries is None and level <= LAST_WITH_OLD_PROTOS
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    for name in _finder.waiting.keys() & sys.modules.keys():
        _finder.restore_in(name)


def restore_here_and_in_children(level: str) -> None:
    restore(level)
    os.environ[VARIABLE] = level
