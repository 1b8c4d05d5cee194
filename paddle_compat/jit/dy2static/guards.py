"""The Python state that a trace could read: whether it still stands, and how to undo what the trace did to it.

A program holds the Python values of its trace as constants. From 2.6, Paddle follows changes to them.
"""

import random
import sys
import time
from argparse import Namespace
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from operator import is_
from types import (
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from ...autograd import is_grad_enabled
from ...nn import Layer
from ...optimizer import Optimizer
from ...optimizer.lr import LRScheduler
from .places import UNSET

#: Top-level packages whose code is not the user's.
LIBRARIES = frozenset(
    {"paddle_compat", "torch", "numpy", "scipy", "six", *sys.stdlib_module_names} - {"test"}
)
#: The attribute in which an object keeps its own StaticFunctions. A trace may add it.
BOUND_FUNCTIONS = "_static_functions"
#: The most values that are checked at each call. 100 elements of an array count as one.
LIMIT = 200_000

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_STATEFUL = (Layer, Optimizer, LRScheduler, SimpleNamespace, Namespace)


def _is_users(module: Any) -> bool:
    return str(module).partition(".")[0] not in LIBRARIES


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


class _Items:
    """A list, set or deque, and what it held at first."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner
        self.saved = self.read()

    def read(self) -> list[Any]:
        return [*self.owner]

    def holds(self) -> bool:
        now = self.read()
        return len(now) == len(self.saved) and all(map(is_, now, self.saved))

    def restore(self) -> None:
        self.owner.clear()
        (self.owner.update if isinstance(self.owner, set) else self.owner.extend)(self.saved)


class _Entries(_Items):
    """A dict, which may be an object's `__dict__`."""

    def read(self) -> list[Any]:
        entries = self.owner
        if BOUND_FUNCTIONS in entries:
            entries = {key: value for key, value in entries.items() if key != BOUND_FUNCTIONS}
        kind: Any = OrderedDict if isinstance(entries, OrderedDict) else dict
        return [*kind.keys(entries), *kind.values(entries)]

    def saved_entries(self) -> dict[Any, Any]:
        return dict(zip(self.saved, self.saved[len(self.saved) // 2 :]))

    def restore(self) -> None:
        for key in [key for key in self.owner if key != BOUND_FUNCTIONS]:
            del self.owner[key]
        for key, value in self.saved_entries().items():
            self.owner[key] = value


class _Members(_Entries):
    """A class's own attributes."""

    def read(self) -> list[Any]:
        return [*vars(self.owner), *vars(self.owner).values()]

    def restore(self) -> None:
        saved = self.saved_entries()
        for name in vars(self.owner).keys() - saved.keys():
            delattr(self.owner, name)
        for name, value in saved.items():
            if vars(self.owner).get(name, UNSET) is not value:
                setattr(self.owner, name, value)


class _Globals(_Items):
    """Some of a module's variables."""

    def __init__(self, owner: dict[str, Any], names: set[str]) -> None:
        self.names = names
        super().__init__(owner)

    def read(self) -> list[Any]:
        return [self.owner.get(name, UNSET) for name in self.names]

    def restore(self) -> None:
        for name, value in zip(self.names, self.saved):
            self.owner.pop(name, None) if value is UNSET else self.owner.update({name: value})


class _Attributes(_Globals):
    """Some attributes of a closure's cell, or of an object with slots."""

    def get(self, name: str) -> Any:
        try:
            return getattr(self.owner, name)
        except (AttributeError, ValueError):  # An empty cell raises the second.
            return UNSET

    def read(self) -> list[Any]:
        return [self.get(name) for name in self.names]

    def restore(self) -> None:
        for name, value in zip(self.names, self.saved):
            if value is not self.get(name):
                delattr(self.owner, name) if value is UNSET else setattr(self.owner, name, value)


class _Array(_Items):
    def read(self) -> list[Any]:
        return [self.owner.tobytes()]

    def holds(self) -> bool:
        return self.read() == self.saved

    def restore(self) -> None:
        self.owner[...] = np.frombuffer(self.saved[0], self.owner.dtype).reshape(self.owner.shape)


def _rewind(source: Any) -> Callable[[], Any] | None:
    """What puts a source of random numbers, or of the time, back as it is now. None for any other object."""
    if isinstance(source, np.random.RandomState):
        return partial(source.set_state, source.get_state(legacy=False))
    if isinstance(source, np.random.Generator):
        return partial(setattr, source.bit_generator, "state", source.bit_generator.state)
    if source is time or isinstance(source, random.SystemRandom):
        return lambda: None
    return partial(source.setstate, source.getstate()) if isinstance(source, random.Random) else None


class Guards:
    """One that has recorded nothing always holds."""

    def __init__(self) -> None:
        #: No program can stand for the code: it changed the state or drew a number, or the state is too large.
        self.needs_python = False
        #: It may have advanced an iterator, which `undo` can't take back.
        self.is_final = False
        self._sees_iterator = self._asks_grad_mode = False
        self._watched: list[_Items] = []
        #: The same, parted for speed: most of a Layer's tables are empty.
        self._empty: list[Any] = []
        self._filled: list[_Items] = []
        self._rewinds: dict[int, Callable[[], Any]] = {}
        self._seen: dict[int, Any] = {}
        self._size = 0

    def hold(self) -> bool:
        return not any(map(len, self._empty)) and all(watched.holds() for watched in self._filled)

    @contextmanager
    def recording(self, *roots: Any) -> Iterator[None]:
        """Watch all that `roots` lead to, and the globals of each function that is called meanwhile."""
        self._watch(roots)
        _recording.append(self)
        try:
            yield
        finally:
            _recording.pop()
            self._seen.clear()
            self._part()
            self.needs_python = any(
                (self._size > LIMIT, self._rewinds, self.is_final, self._asks_grad_mode, not self.hold())
            )

    def undo(self) -> None:
        """Take back the trace's effects, so that the code can run as if for the first time."""
        for watched in reversed(self._watched):
            if not watched.holds():
                watched.restore()
        for rewind in self._rewinds.values():
            rewind()

    def accept(self) -> None:
        """Keep the trace's effects, so that only later changes outdate its program."""
        for watched in self._watched:
            watched.saved = watched.read()
        self._part()

    def _part(self) -> None:
        self._empty, self._filled = [], []
        for watched in self._watched:
            if type(watched) in (_Items, _Entries) and not watched.saved and not len(watched.owner):
                self._empty.append(watched.owner)
            else:
                self._filled.append(watched)

    def _is_new(self, value: Any) -> bool:
        if id(value) in self._seen:
            return False
        self._seen[id(value)] = value
        return True

    def _add(self, watched: _Items) -> list[Any]:
        self._watched.append(watched)
        self._size += len(watched.saved)
        return watched.saved

    def _watch(self, *values: Any) -> None:
        waiting = list(values)
        while waiting and self._size <= LIMIT:
            if type(value := waiting.pop()) not in _PLAIN and self._is_new(value):
                waiting += [*self._contents(value), *self._attributes(value)]

    def _contents(self, value: Any) -> list[Any]:
        kind = type(value)  # Unlike `isinstance`, this asks nothing of a proxy or a lazy object.
        self._sees_iterator |= hasattr(kind, "__next__")
        if issubclass(kind, dict | list | set | deque):
            return self._add((_Entries if issubclass(kind, dict) else _Items)(value))
        if issubclass(kind, tuple | frozenset):
            return [*value]
        if kind is MethodType:
            return [value.__self__, value.__func__]
        if kind is FunctionType:
            return [
                value.__closure__,
                value.__defaults__,
                value.__kwdefaults__,
                vars(value).get("__wrapped__"),
            ]
        if kind is partial:
            return [value.func, value.args, value.keywords]
        if kind is CellType:
            return self._add(_Attributes(value, {"cell_contents"}))
        if issubclass(kind, np.ndarray) and not value.dtype.hasobject:
            self._size += value.size // 100
            return self._add(_Array(value)) if self._size <= LIMIT else []
        return [value.dygraph_function] if hasattr(kind, "dygraph_function") else []

    def _attributes(self, value: Any) -> list[Any]:
        kind = type(value)
        if issubclass(kind, type):
            return [*value.__bases__, *self._add(_Members(value))] if _is_users(value.__module__) else []
        if not (issubclass(kind, _STATEFUL) or _is_users(kind.__module__)):
            return []
        found: list[Any] = [kind]
        with suppress(AttributeError):
            found.append(object.__getattribute__(value, "__dict__"))
        members = (item for base in kind.__mro__ if "__slots__" in vars(base) for item in vars(base).items())
        if slots := {name for name, member in members if isinstance(member, MemberDescriptorType)}:
            found += self._add(_Attributes(value, slots))
        return found

    def _watch_globals(self, variables: dict[str, Any], names: set[str]) -> None:
        """`config.SCALE` names both a global and a variable of that module."""
        waiting, done = [variables], set()
        while waiting:
            if id(variables := waiting.pop()) not in done and _is_users(variables.get("__name__")):
                done.add(id(variables))
                values = self._add(_Globals(variables, names))
                waiting += [vars(value) for value in values if type(value) is ModuleType]
                self._watch(*values)

    def _note_call(self, function: Any) -> None:
        self.is_final |= function is next and self._sees_iterator
        self._asks_grad_mode |= function is is_grad_enabled  # Every trace has gradients on.
        if type(function) is FunctionType:
            if self._is_new(function.__code__):
                self._watch_globals(function.__globals__, _names_in(function.__code__))
        elif id(owner := getattr(function, "__self__", None)) not in self._rewinds and (
            rewind := _rewind(owner)
        ):
            self._rewinds[id(owner)] = rewind


_recording: list[Guards] = []


def note_call(function: Any) -> None:
    """Traced code is about to call `function`."""
    for guards in _recording:
        guards._note_call(function)
