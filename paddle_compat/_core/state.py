"""The modes that decide what a call to an op does. One that a block sets belongs to its thread."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from .level import LEVELS, Level, level_from_environment

if TYPE_CHECKING:
    from .place import Place

COMPILE, CUDA_GRAPHS = "PADDLE_COMPAT_COMPILE", "PADDLE_COMPAT_CUDA_GRAPHS"


def _is_on(switch: str) -> bool:
    text = os.environ.get(switch, "").strip()
    if text not in ("", "0", "1"):
        raise ValueError(f"{switch} is {text!r}, but must be 0 or 1.")
    return text == "1"


class _Modes:
    """The fields that a thread can have its own values of."""

    level: Level
    #: Ops are recorded into a program, by `state.record`, instead of being run.
    static: bool
    #: AMP's hook: `cast_inputs(op, inputs, attrs)` gives the Tensors that the op is to receive.
    cast_inputs: Callable[..., tuple[Any, ...]] | None
    #: Each is called as `observer(op, inputs, outputs)`, with torch values, after an op has run.
    observers: tuple[Callable[..., None], ...]
    #: While converted code runs: gives the form of a function whose Python control flow becomes ops.
    convert: Callable[[Any], Any] | None
    #: The program is a `to_static` function's own, so it has no startup program and dygraph code runs it.
    tracing: bool
    #: While tensors may be spread over a mesh: `run_entry(op, values, attrs)` calls the op's entry.
    run_entry: Callable[..., Any] | None
    #: Where new tensors go, once that is decided.
    place: "Place | None"

    __slots__ = ()


class _ProgramLevel:
    """Stands in for a thread's `level_now` in static mode, where the current program may have its own."""

    def __get__(self, modes: "_ThreadModes", _: type) -> Level:
        return state.program_level() or modes.level


class _ThreadModes(_Modes):
    level_now = _ProgramLevel()

    def __init__(self) -> None:
        self.level = level_from_environment()
        self.static = self.level.starts_static
        self.cast_inputs = self.convert = self.run_entry = self.place = None
        self.observers, self.tracing = (), False
        #: A mode is on.
        self.detours = False
        #: The fields that an open `changed` block of this thread has set.
        self.scoped: frozenset[str] = frozenset()


class _Local(threading.local):
    def __init__(self) -> None:
        with _lock:
            self.modes: _ThreadModes = _modes_of(threading.current_thread())


class _ThisThreadDetours:
    """What `state.detour` is while some thread has a mode on. It is true in those threads alone."""

    def __bool__(self) -> bool:
        return _local.modes.detours


def _modes_of(thread: threading.Thread) -> _ThreadModes:
    if thread not in _threads:
        _threads[thread] = copy(_for_new_threads)
        _note_detour(_threads[thread])
    return _threads[thread]


def _note_detour(modes: _ThreadModes) -> None:
    hooks = modes.cast_inputs or modes.observers or modes.run_entry
    level = modes.level
    changes_results = level.results_keep_gradients or not level.has_views
    modes.detours = bool(modes.static or hooks or state.virtual_gpus or changes_results)
    (_detouring.add if modes.detours else _detouring.discard)(modes)
    (_at_old_levels.discard if level.zero_dim else _at_old_levels.add)(modes)
    state.detour = _ASK_THE_THREAD if _detouring else False
    state.old_level = bool(_at_old_levels)
    if modes.static:
        vars(modes).pop("level_now", None)
    else:
        vars(modes)["level_now"] = level


class State(_Modes):
    """Read these fields freely. Change them with the methods, which keep `detour` right."""

    __slots__ = (
        "compiles",
        "detour",
        "old_level",
        "program_level",
        "record",
        "replays",
        "training",
        "virtual_gpus",
    )

    def __init__(self) -> None:
        #: `record(op, inputs, attrs)` adds an op to the current program.
        self.record: Callable[..., Any]
        #: Gives the level of the current program, if it has one of its own. It holds in static mode alone.
        self.program_level: Callable[[], Level | None] = lambda: None
        #: The last call to any Layer's `train` or `eval` in dygraph. `fluid.layers.dropout` follows it.
        self.training = True
        self.virtual_gpus = 0
        #: Programs run through `torch.compile`.
        self.compiles = _is_on(COMPILE)
        #: Programs and predictors are replayed as CUDA graphs.
        self.replays = _is_on(CUDA_GRAPHS)
        #: True if a mode is on, so that the dispatchers must leave their fast path. The common call reads no more.
        self.detour: object = False
        #: Some thread is at a level without 0-D tensors, so a fast path must look at its result.
        self.old_level = False

    def update(self, **fields: Any) -> None:
        """Set fields for all threads, or until the end of this thread's `changed` block that has set them."""
        mine = _local.modes
        with _lock:
            for name, value in fields.items():
                if name in self.__slots__:
                    setattr(self, name, value)
                elif name in mine.scoped:
                    setattr(mine, name, value)
                else:
                    self._share(name, value)
            threads = [_for_new_threads, mine, *(modes for t, modes in _threads.items() if t.is_alive())]
            for modes in threads:
                _note_detour(modes)
            _detouring.intersection_update(threads)
            _at_old_levels.intersection_update(threads)
            _note_detour(mine)

    def _share(self, name: str, value: Any) -> None:
        others_keep_theirs = name == "static" and self.level.mode_belongs_to_thread
        running = [_modes_of(thread) for thread in threading.enumerate()]
        setattr(_for_new_threads, name, value)
        for modes in [_local.modes] if others_keep_theirs else running:
            if name not in modes.scoped:
                setattr(modes, name, value)

    @contextmanager
    def updated(self, **fields: Any) -> Iterator[None]:
        """`update`, undone at the end of the block."""
        before = self._own(fields)
        self.update(**fields)
        try:
            yield
        finally:
            self.update(**before)

    @contextmanager
    def changed(self, **fields: Any) -> Iterator[None]:
        """Set fields within the block, for this thread alone."""
        mine = _local.modes
        outer, before = mine.scoped, self._own(fields)
        self._set_own(mine, outer.union(fields), fields)
        try:
            yield
        finally:
            # What other threads have set for everyone in the meantime now reaches this one.
            shared = {
                name: getattr(_for_new_threads, name) for name in _SHARED_AGAIN & (fields.keys() - outer)
            }
            self._set_own(mine, outer, before | shared)

    def _own(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: getattr(self if name in self.__slots__ else _local.modes, name) for name in names}

    def _set_own(self, mine: _ThreadModes, scoped: frozenset[str], fields: dict[str, Any]) -> None:
        with _lock:
            mine.scoped = scoped
            for name, value in fields.items():
                setattr(self if name in self.__slots__ else mine, name, value)
            _note_detour(mine)


def _start_alone() -> None:
    """A forked process may have copied the lock from a thread that it doesn't have."""
    global _lock
    _lock = threading.RLock()


# Written out, since `getattr` would slow every call.
_READERS: dict[str, Callable[[State], object]] = {
    "level": lambda _: _local.modes.level_now,
    "static": lambda _: _local.modes.static,
    "cast_inputs": lambda _: _local.modes.cast_inputs,
    "observers": lambda _: _local.modes.observers,
    "convert": lambda _: _local.modes.convert,
    "tracing": lambda _: _local.modes.tracing,
    "run_entry": lambda _: _local.modes.run_entry,
    "place": lambda _: _local.modes.place,
}
for _name in _Modes.__annotations__:
    setattr(State, _name, property(_READERS[_name]))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_alone)

_lock = threading.RLock()
_ASK_THE_THREAD = _ThisThreadDetours()
_threads: WeakKeyDictionary[threading.Thread, _ThreadModes] = WeakKeyDictionary()
_detouring: set[_ThreadModes] = set()
_at_old_levels: set[_ThreadModes] = set()
_for_new_threads = _ThreadModes()
#: The fields that all threads agree on outside their blocks.
_SHARED_AGAIN = frozenset(_Modes.__annotations__) - {"static"}
state = State()
_local: _Local = _Local()
state.update()


def set_level(name: str) -> None:
    """Choose the API level, before the program starts."""
    level = LEVELS[name]
    state.update(level=level, static=level.starts_static)
