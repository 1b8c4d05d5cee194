"""Part of a static program with a gradient of the user's own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from ..._core.checks import check_type
from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from ..._formats.derivatives import OwnGradient
from ..._graph.operator import as_list
from ..._ops import ops

__all__ = ["static_pylayer"]


class _Rerouted(torch.autograd.Function):
    """Returns the outputs that follow the inputs, and sends their gradients through `backward_fn`."""

    @staticmethod
    def forward(ctx: Any, backward_fn: Any, count: int, *values: torch.Tensor) -> Any:
        ctx.backward_fn, ctx.count = backward_fn, count
        return tuple(value.clone() for value in values[count:])

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> Any:
        with state.changed(static=False):
            found = as_list(ctx.backward_fn(*map(wrap, grads)))
        if len(found) != ctx.count:
            raise ValueError(f"backward_fn returns {len(found)} gradients for {ctx.count} inputs.")
        return None, None, *(None if x is None else x._t for x in found), *[None] * len(grads)


def static_pylayer(
    forward_fn: Callable[..., Any],
    inputs: Sequence[Any],
    backward_fn: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """`forward_fn(*inputs)`, whose gradient is `backward_fn` of the outputs' gradients, or nothing without one.

    `backward_fn` runs in dygraph mode at each step, so it can't use the program's other variables.
    """
    check_type(inputs, "inputs", (list, tuple))
    with torch.no_grad():
        result = forward_fn(*inputs)
        outputs = [ops.assign(x) for x in as_list(result)]
    if backward_fn is not None:
        given, metas = [x for x in inputs if isinstance(x, Tensor)], [x._meta for x in outputs]
        reroute = OwnGradient(partial(_Rerouted.apply, backward_fn, len(given)))
        outputs = ops.call_python(given + outputs, function=reroute, results=lambda: metas)
    return result if result is None else outputs[0] if isinstance(result, Tensor) else type(result)(outputs)
