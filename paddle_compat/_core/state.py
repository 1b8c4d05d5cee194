"""The process-wide modes that decide what a call to an op does."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .level import LEVELS, Level, level_from_environment

COMPILE = "PADDLE_COMPAT_COMPILE"


def _compile_from_environment() -> bool:
    text = os.environ.get(COMPILE, "").strip()
    if text not in ("", "0", "1"):
        raise ValueError(f"{COMPILE} is {text!r}, but must be 0 or 1.")
    return text == "1"


class State:
    """Read these fields freely. Change them with `update` or `changed`, which keep `detour` right."""

    __slots__ = (
        "cast_inputs",
        "compiles",
        "convert",
        "tracing",
        "detour",
        "level",
        "observers",
        "record",
        "run_entry",
        "static",
        "training",
        "virtual_gpus",
    )

    def __init__(self) -> None:
        self.level: Level = level_from_environment()
        #: Ops are recorded into a program, by `record(op, inputs, attrs)`, instead of being run.
        self.static = self.level.starts_static
        self.record: Callable[..., Any]
        #: AMP's hook: `cast_inputs(op, inputs, attrs)` gives the Tensors that the op is to receive.
        self.cast_inputs: Callable[..., tuple[Any, ...]] | None = None
        #: Each is called as `observer(op, inputs, outputs)`, with torch values, after an op has run.
        self.observers: tuple[Callable[..., None], ...] = ()
        #: While converted code runs: gives the form of a function whose Python control flow becomes ops.
        self.convert: Callable[[Any], Any] | None = None
        #: The program is a `to_static` function's own, so it has no startup program and dygraph code runs it.
        self.tracing = False
        #: The last call to any Layer's `train` or `eval` in dygraph. `fluid.layers.dropout` follows it.
        self.training = True
        #: While tensors may be spread over a mesh: `run_entry(op, values, attrs)` calls the op's entry.
        self.run_entry: Callable[..., Any] | None = None
        self.virtual_gpus = 0
        #: Programs run through `torch.compile`.
        self.compiles = _compile_from_environment()
        #: Some mode is on, so the dispatchers must leave their fast path.
        self.detour = False
        self.update()

    def update(self, **fields: Any) -> None:
        for name, value in fields.items():
            setattr(self, name, value)
        self.detour = bool(
            self.static
            or self.cast_inputs
            or self.observers
            or self.run_entry
            or self.virtual_gpus
            or not self.level.zero_dim
        )

    @contextmanager
    def changed(self, **fields: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in fields}
        self.update(**fields)
        try:
            yield
        finally:
            self.update(**before)


state = State()


def set_level(name: str) -> None:
    """Choose the API level, before the program starts."""
    level = LEVELS[name]
    state.update(level=level, static=level.starts_static)
