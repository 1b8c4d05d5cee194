"""What a path under `paddle` gives: an object of ours, reached by any of its paths, or else a stand-in."""

import importlib
import importlib.machinery
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from types import ModuleType
from typing import NoReturn

from ..choice import choice
from ..level import LEVELS
from ..namespace import LENT, PACKAGE, load_lent
from ..state import state
from .inventory import COMPILED, CORES, Entry, Release, filed, release
from .stand_ins import is_stand_in, stand_in

MISSING = object()
#: Each module's own `__getattr__`, by the module's name. `modules.complete` puts another in its place.
OWN_FINDERS: dict[str, Callable[[str], object]] = {}
#: The libraries whose objects Paddle's modules pass on, besides Python's own.
_LIBRARIES = {"numpy", "PIL", "six", "google", "scipy", "typing_extensions", *sys.stdlib_module_names}
#: Ours have these names at every level, though Paddle 3 has them too, for other things.
_OURS = {"ops", "_ops"}


def releases() -> list[Release]:
    """Those whose names a program has, with the level's own first. A chosen level has no later one's."""
    names, own = list(LEVELS), (choice.level or state.level).name
    earlier, later = names[: names.index(own)], names[names.index(own) + 1 :]
    return [release(name) for name in (own, *reversed(earlier), *([] if choice.level else later))]


def later_names(labels: Callable[[Release], list[str]]) -> set[str]:
    """The attributes that only the releases after the chosen one give to a module or a class."""
    if choice.level is None or choice.level.name == list(LEVELS)[-1]:
        return set()
    names = list(LEVELS)
    own, *later = (
        {name for label in labels(known) if label not in COMPILED for name in known.entries(label)}
        for known in map(release, names[names.index(choice.level.name) :])
    )
    return set().union(*later) - own - _OURS


def is_later(path: str) -> bool:
    module, _, name = path.rpartition(".")
    if not (module and choice.level and release(choice.level.name).has_module(filed(module))):
        return False
    return name in later_names(lambda _: [filed(module)])


def too_new(owner: str, name: str) -> AttributeError:
    """The error for one of the `later_names`."""
    assert choice.level is not None
    later = list(LEVELS)[list(LEVELS).index(choice.level.name) + 1 :]
    first = next((level for level in later if release(level).has(f"{owner}.{name}")), later[-1])
    return AttributeError(f"Paddle {choice.level.name} has no {owner}.{name}. Try --api {first}")


def is_module(path: str) -> bool:
    return any(known.has_module(path) for known in releases())


def has_file(package: ModuleType, name: str) -> bool:
    if f"{package.__name__}.{name}" == f"{PACKAGE}.kernels":  # Its folder may be beside the package's.
        return True
    return bool(importlib.machinery.PathFinder.find_spec(name, vars(package).get("__path__", [])))


def own_attribute(owner: object, name: str) -> object:
    """What our source files give under this name, with no help from the inventory."""
    if not isinstance(owner, ModuleType) or name.startswith("__"):
        return getattr(owner, name, MISSING)
    fields = object.__getattribute__(owner, "__dict__")
    if name in fields:
        return fields[name]
    with suppress(AttributeError):
        if finder := OWN_FINDERS.get(owner.__name__):
            return finder(name)
    if f"{owner.__name__}.{name}" in LENT:
        return load_lent(f"{owner.__name__}.{name}")
    if name != "__main__" and has_file(owner, name):
        return importlib.import_module(f"{owner.__name__}.{name}")
    return MISSING


def _ours_at(path: str) -> object:
    found: object = sys.modules[PACKAGE]
    for part in path.split(".")[1:]:
        package, found = found, own_attribute(found, part)
        if not isinstance(found, ModuleType) and isinstance(package, ModuleType) and has_file(package, part):
            if not path.endswith(f".{part}"):  # A module that is named like a function of its package.
                found = importlib.import_module(f"{package.__name__}.{part}")
        if found is MISSING:
            break
    lent = PACKAGE + path.removeprefix("paddle")
    return load_lent(lent) if found is MISSING and lent in LENT else found


def _entries(path: str, among: Iterable[Release]) -> Iterator[tuple[Entry, Release]]:
    module, _, name = path.rpartition(".")
    return ((known.entries(module)[name], known) for known in among if name in known.entries(module))


def _other_paths(path: str) -> Iterator[str]:
    """The paths to the same object: first in the level's release, and then wherever other releases moved it.

    Where we have two objects for one of Paddle's, as in `fluid` and 2.x, the closer path's is the one meant.
    """

    def distance(other: str) -> tuple[int, int]:
        return -len(os.path.commonprefix([path.split("."), other.split(".")])), other.count(".")

    every, name = dict.fromkeys([*releases(), *map(release, LEVELS)]), path.rpartition(".")[2]
    waiting, seen = [path], set()
    for place in waiting:
        for entry, known in _entries(place, every):
            if entry.kind not in "mx" and (entry.label, known) not in seen:
                seen.add((entry.label, known))
                others = sorted(known.paths_of(entry), key=distance)
                yield from others
                waiting += [other for other in others if other.endswith(f".{name}")]


def _also_called(module: str) -> Sequence[str]:
    """Paddle's modules that one of ours stands for, besides that of its own path."""
    if module == "paddle.fluid.core":
        return CORES
    named = [entry.label[1:] for entry, _ in _entries(module, releases()) if entry.kind == "m"]
    return [] if is_module(module) else named


def find(module: str, name: str) -> object:
    """For a name that `module` doesn't hold itself. `MISSING`, if none of the program's releases has it."""
    path = f"{module}.{name}"
    entry, known = next(_entries(path, releases()), (None, None))
    if entry is None or known is None:
        elsewhere = (find(other, name) for other in _also_called(module))
        return next((found for found in elsewhere if found is not MISSING), MISSING)
    if entry.kind == "m":
        return importlib.import_module(PACKAGE + entry.label.removeprefix("mpaddle"))
    if entry.kind == "x" and re.split("[.:]", entry.label[1:])[0] in _LIBRARIES:
        with suppress(ImportError, AttributeError):
            return pkgutil.resolve_name(entry.label[1:])
    for found in map(_ours_at, chain([path], _other_paths(path))):
        if found is not MISSING and not isinstance(found, ModuleType):
            return found
    if entry.kind == "k":
        return known.constant(entry)
    return stand_in([*known.paths_of(entry), path][0], Entry(entry.label), known)


def _offered(module: str) -> Iterator[tuple[str, str]]:
    """The names that a module and its submodules define or export, as opposed to those that they only use."""
    known = next(known for known in releases() if known.has_module(module))
    entries = known.entries(module)
    own = [name for name, entry in entries.items() if entry.is_defined_here]
    exported = [name for name, entry in entries.items() if entry.is_exported and entry.kind not in "kmx"]
    yield from ((module, name) for name in own or exported)
    for leaf in known.submodules(module):
        yield from _offered(f"{module}.{leaf}")


def is_working(value: object) -> bool:
    """A module that we have no file for works if any name that it offers does."""
    if value is MISSING or is_stand_in(value):
        return False
    if isinstance(value, ModuleType):
        is_view = value.__name__.startswith(f"{PACKAGE}.") and not getattr(value, "__file__", None)
        return not is_view or module_works(filed(value.__name__))
    function = value.__init__ if inspect.isclass(value) else value
    # A name that has its own advice to give says with `NoReturn` that a call is an error.
    return (
        not inspect.isroutine(function)
        or getattr(function, "__annotations__", {}).get("return") is not NoReturn
    )


def module_works(path: str) -> bool:
    return is_module(path) and any(is_working(find(*named)) for named in _offered(path))


def resolve(path: str) -> object:
    """What `path` gives, by attributes or by import. `MISSING`, if it is an error."""
    root, *parts = path.split(".")
    found: object = sys.modules[PACKAGE] if root in ("paddle", PACKAGE) else MISSING
    for end, part in enumerate(parts, 1):
        spelled = ".".join(["paddle", *parts[:end]])
        if found is MISSING or not part.isidentifier() or part == "__main__" or is_later(spelled):
            return MISSING
        owner, module = found, filed(spelled).rpartition(".")[0]
        if isinstance(owner, ModuleType) and owner.__name__.startswith(PACKAGE):
            module = filed(owner.__name__)
        found = own_attribute(owner, part)
        if found is MISSING:
            found = find(module, part)
    return found


def supported(name: str) -> bool:
    """Whether a name of Paddle's, such as "paddle.nn.Linear", works here at the current API level."""
    if not isinstance(name, str):
        raise TypeError(
            f'supported takes a dotted name such as "paddle.nn.Linear", not {type(name).__name__}.'
        )
    return is_working(resolve(name))
