"""Loading modules so that each has all of Paddle's names, and making those that we have no file for."""

import importlib
import importlib.abc
import importlib.machinery
import sys
from collections.abc import Container
from contextlib import suppress
from types import ModuleType

from ..namespace import PACKAGE, missing_name, raised_here
from . import hiding, lookup
from .guards import has_fallback
from .inventory import filed
from .lookup import MISSING
from .stand_ins import is_stand_in

#: Paddle has no package of these names.
_INTERNAL = (
    "_core",
    "_editor",
    "_formats",
    "_graph",
    "_lent_down",
    "_old_libraries",
    "_ops",
    "kernels",
    "migrate",
)


def is_public(name: str) -> bool:
    return name.partition(".")[0] == PACKAGE and [*name.split("."), ""][1] not in _INTERNAL


def _fields(module: ModuleType) -> dict[str, object]:
    return vars(ModuleType)["__dict__"].__get__(module)


def _paddles_names(path: str) -> list[str]:
    return [name for known in lookup.releases() for name in known.entries(path)]


def _exported(path: str, held: Container[str]) -> list[str]:
    """What the level's release gives to `import *`, and what other releases define there or we hold there."""
    own, *others = (known.entries(path) for known in lookup.releases() if known.has_module(path))
    more = (
        (n, entry) for other in others for n, entry in other.items() if n in held or entry.is_defined_here
    )
    entries = [*own.items(), *more]
    return sorted({name for name, entry in entries if entry.is_exported})


def complete(module: ModuleType) -> None:
    """Have the inventory answer for the names that `module` lacks."""
    fields, path = _fields(module), filed(module.__name__)
    own = lookup.OWN_FINDERS[module.__name__] = fields.get("__getattr__")  # type: ignore[assignment]

    def __getattr__(name: str) -> object:
        if name.startswith("__"):
            with suppress(AttributeError):
                if callable(own):
                    return own(name)
            if name == "__all__" and not hiding.asked_by_us() and lookup.is_module(path):
                return _exported(path, fields)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        if hiding.hides(module, name):
            raise raised_here(lookup.too_new(path, name))
        if (found := lookup.own_attribute(module, name)) is not MISSING:
            return found
        found = lookup.find(path, name)
        if found is MISSING:
            raise raised_here(missing_name(path, name, [*dir(module), *_paddles_names(path)]))
        if not (is_stand_in(found) or isinstance(found, ModuleType)):
            fields[name] = found
        elif has_fallback(name, lookup.supported) and not lookup.is_working(found):
            raise raised_here(missing_name(path, name, []))
        return found

    fields["__getattr__"] = __getattr__
    fields.setdefault("__path__", [])  # Many of our files are packages in Paddle.
    hiding.hide_later_names(module)


class FileLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        complete(module)


class _View(ModuleType):
    """One of Paddle's modules whose objects, if we have them, live in other files."""

    def __dir__(self) -> list[str]:
        path = filed(self.__name__)
        entries = next((known.entries(path) for known in lookup.releases() if known.has_module(path)), {})
        return [name for name, entry in entries.items() if entry.is_exported or entry.is_defined_here]

    @property
    def __dict__(self) -> dict[str, object]:  # type: ignore[override]
        """Programs look through this, such as for an activation by its name."""
        if not sys._getframe(1).f_globals.get("__name__", "").startswith((PACKAGE, "importlib", "torch.")):
            for name in _View.__dir__(self):
                with suppress(AttributeError):
                    getattr(self, name)
        return _fields(self)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return importlib.import_module, (self.__name__,)


class ViewLoader(importlib.abc.Loader):
    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _View(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        complete(module)
        package, _, leaf = module.__name__.rpartition(".")
        parent, path = sys.modules[package], filed(package)
        entry = next(known.entries(path)[leaf] for known in lookup.releases() if leaf in known.entries(path))
        if entry.label != f"m{path}.{leaf}" or lookup.own_attribute(parent, leaf) is not MISSING:
            hiding.keep_from_import(parent, leaf)
