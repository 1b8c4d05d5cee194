"""A loop on a tensor. Trial traces find which values change, and those become the loop's variables."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch

from ..._core import unique_name
from ..._core.dtype import FLOAT, TO_TORCH
from ..._core.errors import at_user_line, user_line
from ..._core.op_table import Meta
from ..._core.tensor import Tensor
from ..._graph.program import default_main_program
from ..._graph.storage import write_to
from ..._graph.sub_blocks import while_block
from ..._graph.variable import Variable
from ..._ops import ops
from ...tensor.array import is_array
from .places import UNSET, Changes, ConversionError, Place, Unusable, watching
from .values import (
    NUMBERS,
    as_array,
    as_condition,
    as_tensor,
    children,
    each_leaf,
    is_same,
    is_same_nest,
    rebuilt,
)

#: A chain of assignments, each of which reads the one before, needs one trial for each link.
_MAX_TRIALS = 16


def loop(test: Callable[[], object], body: Callable[[], object], changes: Changes, going: object) -> None:
    """Record `while test(): body()`, where `going` is the test's first result."""
    with watching(changes) as places:
        carrier = _Carrier()
        starts = _settle(lambda: (body(), test()), places, carrier)
        going = ops.assign(as_condition(going))
        with while_block(going):
            _enter(places, starts)
            body()
            again = ops.assign(as_condition(test()))
            moves = [m for key, p in places.items() if p.is_live for m in carrier.moves(starts[key], p.get())]
            # All are copied before any is written, so that the body may swap its variables.
            for var, copy in [(var, ops.assign(value)) for var, value in moves]:
                write_to(var, copy)
            write_to(going, again)
    for key, place in places.items():
        place.finish(starts[key] if place.is_live else UNSET)


def _enter(places: dict[Hashable, Place], starts: dict[Hashable, object]) -> None:
    for key, place in places.items():
        place.enter(starts.setdefault(key, place.original))


def _settle(
    step: Callable[[], object], places: dict[Hashable, Place], carrier: "_Carrier"
) -> dict[Hashable, object]:
    """Each place's value at the top of the loop, such that one more step leaves it of the same kind."""
    starts: dict[Hashable, object] = {}
    for _ in range(_MAX_TRIALS):
        _enter(places, starts)
        with _discarded():
            step()
        carrier.widened = False
        for key, place in places.items():
            start = starts.get(key, place.original)
            starts[key] = carrier.covering(start, place.leave()) if place.is_live else start
        if not carrier.widened:
            return starts
    raise ConversionError(at_user_line("The types of this loop's variables change at every step."))


@contextmanager
def _discarded() -> Iterator[None]:
    program = default_main_program()
    block = program._create_block()
    try:
        yield
    finally:
        program.current_block_idx = block.parent_idx
        del program.blocks[block.idx :]


class _Carrier:
    def __init__(self) -> None:
        self.block = default_main_program().current_block()
        self.variables: set[int] = set()
        self.widened = False

    def covering(self, start: Any, end: Any) -> object:
        """`start`, with a loop variable wherever a step turns it into something else."""
        if is_same(start, end) or isinstance(start, Unusable) or end is UNSET:
            return start
        if id(start) in self.variables:
            return self._widen(start, end)
        if is_same_nest(start, end):
            items = {key: self.covering(item, end[key]) for key, item in (children(start) or {}).items()}
            return start if all(item is start[key] for key, item in items.items()) else rebuilt(start, items)
        self.widened = True
        if isinstance(end, Unusable):
            return end
        if start is UNSET:
            return each_leaf(
                lambda leaf: self._unset_like(leaf) if isinstance(leaf, (Tensor, *NUMBERS)) else leaf, end
            )
        if start is None and isinstance(end, (Tensor, *NUMBERS)):
            return self._unset_like(end)
        if isinstance(start, list) or is_array(start):
            fits = is_array(end) or (
                isinstance(end, list) and all(isinstance(x, (Tensor, *NUMBERS)) for x in end)
            )
            start = as_array(start) if fits else None
        elif isinstance(start, (Tensor, *NUMBERS)) and (end is None or isinstance(end, (Tensor, *NUMBERS))):
            start = as_tensor(start, _number_dtype(start, end))
        else:
            start = None
        if start is None:
            raise ConversionError(
                at_user_line(f"A loop on a tensor can't carry a value that becomes {end!r:.80}.")
            )
        var = cast(Variable, ops.assign(start))
        var.stop_gradient, var._may_be_unset = False, getattr(start, "_may_be_unset", False)
        if is_array(start):
            var._shape = start._shape
        self.variables.add(id(var))
        return self._widen(var, end)

    def _unset_like(self, value: object) -> Variable:
        var = Variable(self.block, name=unique_name.generate("carried"))
        var._set_meta(_meta_of(value))
        var._may_be_unset = True
        self.variables.add(id(var))
        return var

    def _widen(self, var: Variable, end: object) -> Variable | Unusable:
        """Let the variable's declaration admit `end` too."""
        if isinstance(end, list) and is_array(var):
            end = end[-1] if end else None
        if end is None:
            return var
        if not isinstance(end, (Tensor, *NUMBERS)):
            return Unusable(f"the loop turns a tensor into {end!r:.80}.", user_line())
        old, new = var._meta, _meta_of(end)._replace(is_array=is_array(var))
        if var._shape is not None and len(old.shape) == len(new.shape):
            new = new._replace(shape=tuple(m if m == n else -1 for m, n in zip(old.shape, new.shape)))
        elif var._shape is not None and len(old.shape) > len(new.shape):
            new = new._replace(shape=old.shape)
        if not isinstance(end, Tensor) and var._shape is not None:
            new = new._replace(dtype=old.dtype)
        self.widened |= new != old
        var._set_meta(new)
        return var

    def moves(self, start: Any, end: Any) -> list[tuple[Variable, Tensor]]:
        """The assignments that end a step."""
        if id(start) not in self.variables:
            items = children(start) if is_same_nest(start, end) else None
            return [move for key, item in (items or {}).items() for move in self.moves(item, end[key])]
        if end is start or end is UNSET:
            return []
        if end is None:
            raise ConversionError(at_user_line("A loop on a tensor can't set a tensor variable to None."))
        value = as_array(end) if is_array(start) else as_tensor(end, start.dtype)
        if value is None:
            raise ConversionError(
                at_user_line(f"A loop on a tensor can't carry a list that becomes {end!r:.80}.")
            )
        return [(start, value)]


def _number_dtype(start: object, end: object) -> torch.dtype | None:
    """The type for a Python number that a loop changes: that of what it becomes, unless that would truncate it."""
    dtype = _meta_of(end).dtype if end is not None else None
    return None if dtype is None or (isinstance(start, float) and dtype not in FLOAT) else dtype


def _meta_of(value: object) -> Meta:
    if isinstance(value, Tensor):
        return value._meta if value._is_variable else Meta(tuple(value.shape), TO_TORCH[value.dtype])
    with _discarded():
        return as_tensor(value)._meta
