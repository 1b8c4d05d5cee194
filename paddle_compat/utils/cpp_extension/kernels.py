"""Running a custom op's C++ function, with its grad op as the backward pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..._core.integer_gradients import Twinned
from ..._core.lod import flattened
from ..._core.op_table import Slot
from ..._graph.variable import GRAD

#: It takes the inputs and attributes in a list, and gives its results and those arguments as it left them.
Function = Callable[[list[Any]], tuple[list[Any], list[Any]]]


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
    return (
        [each(function, item) for item in slot]
        if isinstance(slot, list)
        else None
        if slot is None
        else function(slot)
    )


def _refilled(slots: Sequence[Any], values: Sequence[Any]) -> list[Any]:
    rest = iter(values)
    return [each(lambda _: next(rest), slot) for slot in slots]


def _plain(x: torch.Tensor) -> torch.Tensor:
    return x.detach().resolve_conj().resolve_neg().contiguous()


def _copy(x: torch.Tensor) -> torch.Tensor:
    return _plain(x).clone()


def _call(kernel: Kernel, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    if any(
        type(x) not in (torch.Tensor, torch.nn.Parameter, Twinned) or x.is_meta or x.is_sparse
        for x in flattened(inputs)
    ):
        raise NotImplementedError(f"The custom op {kernel.name} needs dense tensors that hold their values.")
    written = kernel.in_place.values()

    given = [
        each(_copy if slot.name in written else _plain, value) for slot, value in zip(kernel.inputs, inputs)
    ]
    made, after = kernel.function(given + [attrs[name] for name in kernel.attrs])
    return kernel.arranged(made, after)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, kernel: Kernel, attrs: dict[str, Any], layout: list[Any], *values: torch.Tensor
    ) -> Any:
        """`layout` holds the inputs' nesting, and gains that of the results."""
        outputs = _call(kernel, _refilled(layout[0], values), attrs)
        layout.append([each(id, slot) for slot in outputs])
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
        for slot, given in zip(kernel.inputs, inputs):
            count = len(flattened([given]))
            flat += [*flattened([found.get(slot.name)]), *[None] * count][:count]
        return None, None, None, *flat


def run(kernel: Kernel, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    inputs = [list(slot) if isinstance(slot, tuple) else slot for slot in inputs]
    values = flattened(inputs)
    if not (torch.is_grad_enabled() and any(x.requires_grad for x in values)):
        return _call(kernel, inputs, attrs)
    layout = [[each(id, slot) for slot in inputs]]
    results = _Differentiable.apply(kernel, attrs, layout, *values)
    return _refilled(layout[1], results)
