"""At a chosen level, programs don't see the names of later releases. Our own code still does."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from ..choice import choice
from ..errors import is_ours
from ..level import LEVELS, Level
from ..namespace import PACKAGE
from ..state import set_level
from .guards import has_fallback
from .inventory import filed, release
from .lookup import MISSING, has_file, later_names, supported
from .members import CLASSES, hide_later_members

#: The modules that have Paddle's paths, and the names that each hides.
_hidden: dict[ModuleType, set[str]] = {}


def asked_by_us() -> bool:
    """Whether the line that reads or sets an attribute is ours."""
    frame = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith((f"{__package__}.", "importlib")):
        frame = frame.f_back
    return is_ours(frame.f_code.co_filename)


def lets_through(path: str) -> bool:
    """1.8 hides the packages of 2.x only from a line that tests for them, since `fluid` is built on them here."""
    package, _, name = filed(path).rpartition(".")
    if not (choice.level and choice.level.starts_static and package == "paddle"):
        return False
    return has_file(sys.modules[PACKAGE], name) and not has_fallback(name, supported)


def hides(module: ModuleType, name: str) -> bool:
    return name in _hidden.get(module, ()) and not (
        asked_by_us() or lets_through(f"{module.__name__}.{name}")
    )


def _own_class(module: ModuleType) -> type:
    """A class for this module alone. Its descriptors come before the module's dict, and slow no other name."""
    if "_is_own" not in vars(type(module)):
        reduce = {"__reduce__": lambda module: (importlib.import_module, (module.__name__,))}
        module.__class__ = type("module", (type(module),), {"_is_own": True, **reduce})
    return type(module)


class _Attribute:
    """A module's attribute that importing the submodule of the same name leaves as it is."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, module: ModuleType, owner: type) -> object:
        if self.name not in vars(module):
            raise AttributeError(self.name)
        return vars(module)[self.name]

    def __set__(self, module: ModuleType, value: object) -> None:
        if not _is_submodule(module, self.name, value):
            vars(module)[self.name] = value

    def __delete__(self, module: ModuleType) -> None:
        vars(module).pop(self.name, None)


def _is_submodule(module: ModuleType, name: str, value: object) -> bool:
    """By any of the module's paths: `fluid.core` is also `fluid.libpaddle`."""
    if not isinstance(value, ModuleType):
        return False
    package, _, leaf = value.__name__.rpartition(".")
    return leaf == name and sys.modules.get(package) is module


def keep_from_import(module: ModuleType, name: str) -> None:
    """For a function that is named like a submodule, such as `amp.auto_cast`."""
    if name not in vars(_own_class(module)):
        setattr(type(module), name, _Attribute(name))


class _LaterAttribute(_Attribute):
    """A program may give the name a value of its own, which our code never sees."""

    programs: object = MISSING

    def __get__(self, module: ModuleType, owner: type) -> object:
        if asked_by_us():
            return super().__get__(module, owner)
        if self.programs is MISSING:
            raise AttributeError(self.name)
        return self.programs

    def __set__(self, module: ModuleType, value: object) -> None:
        if _is_submodule(module, self.name, value) or asked_by_us():
            vars(module).setdefault(self.name, value)
        else:
            self.programs = value

    def __delete__(self, module: ModuleType) -> None:
        self.programs = MISSING


def _exported(module: ModuleType) -> list[str]:
    """`__all__`, for a module that hides some names."""
    fields = vars(module)
    try:
        names = fields["__all__"] if "__all__" in fields else fields["__getattr__"]("__all__")
    except AttributeError:
        names = [name for name in fields if not name.startswith("_")]
    hidden = () if asked_by_us() else _hidden[module]
    return [name for name in names if name not in hidden]


def _names_to_hide(module: ModuleType) -> set[str]:
    """None in a module that is hidden itself. A class stays where it is defined, since pickle looks there."""
    path = filed(module.__name__)
    if choice.level is None or not release(choice.level.name).has_module(path):
        return set()
    defined = {
        name
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
    }
    return later_names(lambda _: [path]) - defined


def hide_later_names(module: ModuleType) -> None:
    before, now = _hidden.get(module, set()), _names_to_hide(module)
    _hidden[module] = now
    if module.__name__ in CLASSES:
        name, paths = CLASSES[module.__name__]
        hide_later_members(vars(module)[name], paths)
    for name in before - now:
        delattr(type(module), name)
    for name in now - before:
        setattr(_own_class(module), name, _LaterAttribute(name))
    if now and not hasattr(type(module), "__all__"):
        members = {
            "__all__": property(_exported),
            "__dir__": lambda module: [n for n in ModuleType.__dir__(module) if n not in _hidden[module]],
        }
        for name, member in members.items():
            setattr(type(module), name, member)


def _hide_after(level: Level | None) -> None:
    before, choice.level = choice.level, level
    for module in list(_hidden) if level is not before else ():
        hide_later_names(module)


def choose_level(name: str | None) -> None:
    """Before the program starts. With `None`, the level stays as it is, and every release's names are there."""
    if name:
        set_level(name)
    _hide_after(LEVELS[name] if name else None)


@contextmanager
def names_of(level: Level | None) -> Iterator[None]:
    """Within the block, programs have the names that they would have with this level chosen."""
    before = choice.level
    _hide_after(level)
    try:
        yield
    finally:
        _hide_after(before)
