"""Running a custom op's C++ function, with its grad op as the backward pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any

import torch

from ... import _torch_private as private
from ..._core.integer_gradients import Twinned
from ..._core.lod import flattened
from ..._core.op_table import Slot
from ..._graph.variable import GRAD
from ..._ops.peeking import wants_gradient

#: It takes the inputs and attributes in a list, where it puts back those that it wrote to, and gives its results.
Function = Callable[[list[Any]], list[Any]]
Picker = Callable[[Sequence[Any]], Sequence[Any]]
_PLAIN = (torch.Tensor, torch.nn.Parameter)


def _picker(places: Sequence[int]) -> Picker:
    """`itemgetter`, which gives a sequence for one place too, or for none."""
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


@dataclass
class Kernel:
    """One `PD_BUILD_OP`, `PD_BUILD_GRAD_OP` or `PD_BUILD_DOUBLE_GRAD_OP`."""

    name: str
    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...]
    attrs: dict[str, Any]
    #: For each output that is written in place, its input.
    in_place: dict[str, str]
    function: Function
    shapes: Function | None
    types: Function | None
    gradient: "Kernel | None" = None
    #: The grad op's needs, from the inputs and outputs.
    saves: Picker = itemgetter(slice(0))
    #: Its inputs, from those and the outputs' gradients.
    gradient_reads: Picker = itemgetter(slice(0))
    #: Each input's gradient, from its results and None.
    gradient_gives: Picker = itemgetter(slice(0))

    def __post_init__(self) -> None:
        self.has_lists = any(slot.many for slot in (*self.inputs, *self.outputs))

    def link(self, gradient: "Kernel") -> None:
        """Take a grad op, and find where each of its slots comes from or goes."""
        own = {slot.name: i for i, slot in enumerate((*self.inputs, *self.outputs))}
        saved = [slot.name for slot in gradient.inputs if slot.name in own]
        known = [*saved, *(slot.name + GRAD for slot in self.outputs)]
        if strangers := [slot.name for slot in gradient.inputs if slot.name not in known]:
            raise ValueError(f"A grad op of {self.name} reads {strangers[0]}, which that op doesn't have.")
        made = {slot.name.removesuffix(GRAD): i for i, slot in enumerate(gradient.outputs)}
        self.gradient = gradient
        self.saves = _picker([own[name] for name in saved])
        self.gradient_reads = _picker([known.index(slot.name) for slot in gradient.inputs])
        self.gradient_gives = _picker([made.get(slot.name, len(gradient.outputs)) for slot in self.inputs])

    def arranged(self, made: list[Any], inputs: Sequence[Any]) -> list[Any]:
        """A value for each output slot, from the function's results, which leave out those written in place."""
        given = {slot.name: value for slot, value in zip(self.inputs, inputs)}
        own = [slot for slot in self.outputs if slot.name not in self.in_place]
        results = [made] if len(own) == 1 and own[0].many else made
        if len(results) < len(own):
            raise OSError(
                f"{self.name} gave {len(results)} results for the outputs {[slot.name for slot in own]}."
            )
        rest = iter(results)
        return [given[self.in_place[s.name]] if s.name in self.in_place else next(rest) for s in self.outputs]


def each(function: Callable[[Any], Any], slot: Any) -> Any:
    """A slot's value, list of values or None, with `function` applied to each value."""
    if type(slot) is list:
        return [function(item) for item in slot]
    return None if slot is None else function(slot)


def _refilled(counts: Sequence[Any], values: Sequence[Any]) -> list[Any]:
    """The slots that `_counts` described, from their values in one list."""
    rest = iter(values)
    return [next(rest) if n is True else None if n is None else list(islice(rest, n)) for n in counts]


def _counts(slots: Sequence[Any]) -> list[Any]:
    """For each slot, True if it is one value, the length of its list, or None."""
    return [len(slot) if type(slot) is list else None if slot is None else True for slot in slots]


def _readable(x: torch.Tensor) -> torch.Tensor:
    if type(x) not in (*_PLAIN, Twinned) or x.is_sparse:
        raise NotImplementedError("A custom op needs dense tensors that hold their values.")
    return x.detach().contiguous().resolve_conj().resolve_neg()


def _call(kernel: Kernel, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    given = []
    for x in inputs:
        is_ready = type(x) in _PLAIN and x.is_contiguous() and not (x.is_neg() or x.is_conj())
        given.append(x if is_ready else each(_readable, x))
    for name in kernel.attrs:
        given.append(attrs[name])
    if kernel.in_place:
        for i, slot in enumerate(kernel.inputs):
            if slot.name in kernel.in_place.values():
                given[i] = each(lambda x: x.detach().clone(), given[i])
    made = kernel.function(given)
    if kernel.in_place or kernel.has_lists or len(made) != len(kernel.outputs):
        return kernel.arranged(made, given)
    return made


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: tuple[Kernel, dict[str, Any], list[Any] | None], *inputs: Any) -> Any:
        """Lists come flattened, with their nesting in a layout, which gains that of what is made and saved."""
        kernel, attrs, layout = ctx.call = call
        given = _refilled(layout[0], inputs) if layout else inputs
        outputs = _call(kernel, given, attrs)
        saved = kernel.saves((*given, *outputs))
        if layout:
            layout += _counts(outputs), _counts(saved)
            outputs, saved = flattened(outputs), flattened(saved)
        ctx.save_for_backward(*saved)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        kernel, attrs, layout = ctx.call
        if kernel.gradient is None:
            raise NotImplementedError(f"The custom op {kernel.name} has no grad op of this order.")
        known = ctx.saved_tensors + grads
        if layout:
            known = _refilled(layout[2] + layout[1], known)
        results = run(kernel.gradient, kernel.gradient_reads(known), attrs)
        found = kernel.gradient_gives((*results, None))
        return None, *(_flat_gradients(layout[0], found) if layout else found)


def _flat_gradients(counts: Sequence[Any], slots: Sequence[Any]) -> list[Any]:
    """One for each tensor that `_counts` described, which is None where the grad op gave none."""
    flat = []
    for count, slot in zip(counts, slots):
        if count is True:
            flat.append(slot)
        elif count:
            flat += [*flattened([slot]), *[None] * count][:count]
    return flat


_apply = private.quick_apply(_Differentiable)


def run(kernel: Kernel, inputs: Sequence[Any], attrs: dict[str, Any]) -> Sequence[Any]:
    if not kernel.has_lists:
        return (
            _apply((kernel, attrs, None), *inputs)
            if wants_gradient(*inputs)
            else _call(kernel, inputs, attrs)
        )
    inputs = [list(slot) if isinstance(slot, tuple) else slot for slot in inputs]
    if not wants_gradient(*(values := flattened(inputs))):
        return _call(kernel, inputs, attrs)
    layout = [_counts(inputs)]
    results = _apply((kernel, attrs, layout), *values)
    return _refilled(layout[1], results)
