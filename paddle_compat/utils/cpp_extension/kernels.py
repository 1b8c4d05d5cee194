"""Running a custom op's C++ function, with its grad op as the backward pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch

from ..._core.integer_gradients import Twinned
from ..._core.lod import flattened
from ..._core.op_table import Slot
from ..._graph.variable import GRAD

#: It takes the inputs and attributes in a list, and gives its results and those arguments as it left them.
Function = Callable[[list[Any]], tuple[list[Any], list[Any]]]
_DENSE = (torch.Tensor, torch.nn.Parameter, Twinned)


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

    def arranged(self, made: list[Any], inputs: Sequence[Any]) -> list[Any]:
        """A value for each output slot, from the function's results, which leave out those written in place."""
        if not self.in_place and len(made) == len(self.outputs) and not self.outputs[0].many:
            return made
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
    if type(x) not in _DENSE or x.is_meta or x.is_sparse:
        raise NotImplementedError("A custom op needs dense tensors that hold their values.")
    x = x.detach().contiguous()
    return x.resolve_conj().resolve_neg() if x.is_conj() or x.is_neg() else x


def _copy(x: torch.Tensor) -> torch.Tensor:
    return _readable(x).clone()


def _call(kernel: Kernel, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    written = kernel.in_place.values()
    given = [each(_copy if slot.name in written else _readable, x) for slot, x in zip(kernel.inputs, inputs)]
    made, after = kernel.function([*given, *map(attrs.__getitem__, kernel.attrs)])
    return kernel.arranged(made, after)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, kernel: Kernel, attrs: dict[str, Any], layout: list[Any], *values: torch.Tensor
    ) -> Any:
        """`layout` holds the inputs' nesting, and gains that of the results."""
        outputs = _call(kernel, _refilled(layout[0], values), attrs)
        layout.append(_counts(outputs))
        ctx.kernel, ctx.attrs, ctx.layout = kernel, attrs, layout
        results = [x.detach() for x in flattened(outputs)]
        ctx.save_for_backward(*values, *results)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> Any:
        kernel, (inputs, outputs) = ctx.kernel, ctx.layout
        if (gradient := kernel.gradient) is None:
            raise NotImplementedError(f"The custom op {kernel.name} has no grad op of this order.")
        names = [slot.name for slot in (*kernel.inputs, *kernel.outputs)]
        known = dict(zip(names, _refilled(inputs + outputs, ctx.saved_tensors)))
        known |= {slot.name + GRAD: grad for slot, grad in zip(kernel.outputs, _refilled(outputs, grads))}
        results = run(gradient, [known[slot.name] for slot in gradient.inputs], ctx.attrs)
        found = {slot.name.removesuffix(GRAD): result for slot, result in zip(gradient.outputs, results)}
        flat = []
        for slot, count in zip(kernel.inputs, inputs):
            if count is True:
                flat.append(found.get(slot.name))
            elif count:
                flat += [*flattened([found.get(slot.name)]), *[None] * count][:count]
        return None, None, None, *flat


def run(kernel: Kernel, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    inputs = [list(slot) if isinstance(slot, tuple) else slot for slot in inputs]
    values = flattened(inputs)
    if not (torch.is_grad_enabled() and any(x.requires_grad for x in values)):
        return _call(kernel, inputs, attrs)
    layout = [_counts(inputs)]
    results = _Differentiable.apply(kernel, attrs, layout, *values)
    return _refilled(layout[1], results)
