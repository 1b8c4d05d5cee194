"""Printing, asserting and calling Python from inside a running program."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .._core.arrays import from_numpy
from .._core.checks import check_choice, check_dtype, check_type
from .._core.dtype import BOOL
from .._core.lod import carry_lod
from .._core.place import current_device
from .._core.tensor import Tensor
from .._graph.program import default_main_program
from .._graph.scope import LoDTensor
from .._ops import ops

__all__ = ["Print", "py_func"]


def Print(
    input: Tensor,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Tensor:
    """`input` again. Each run prints it, and the gradient that reaches the result."""
    check_type(input, "input", Tensor)
    check_choice(print_phase.lower(), "print_phase", ("forward", "backward", "both"))
    return ops.print(
        input,
        first_n=first_n,
        message=message or "",
        summarize=summarize,
        print_tensor_name=print_tensor_name,
        print_tensor_type=print_tensor_type,
        print_tensor_shape=print_tensor_shape,
        print_tensor_lod=print_tensor_lod,
        print_phase=print_phase.upper(),
        name=input.name,
        runs=itertools.count(),
    )


def Assert(
    cond: Tensor, data: Sequence[Tensor] | None = None, summarize: int = 20, name: str | None = None
) -> None:
    """Stop the run with a ValueError that shows `data`, unless `cond` holds."""
    check_type(cond, "cond", Tensor)
    check_dtype(cond.dtype, "cond", BOOL)
    check_type(data, "data", (list, tuple, type(None)))
    getattr(ops, "assert")(cond, list(data or ()), summarize=summarize)


def _listed(given: Any, name: str) -> list[Any]:
    check_type(given, name, (Tensor, list, tuple, type(None)))
    return [] if given is None else [given] if isinstance(given, Tensor) else list(given)


def _call(function: Callable[..., Any], values: Sequence[Any]) -> list[Any]:
    """The function gets a LoDTensor, or None, for each value, and may return arrays too."""
    results = function(*(None if x is None else LoDTensor(carry_lod(x, x.detach().clone())) for x in values))
    results = [] if results is None else results if isinstance(results, list | tuple) else [results]
    return [
        None
        if x is None
        else x._t
        if isinstance(x, LoDTensor)
        else from_numpy(np.asarray(x)).to(current_device())
        for x in results
    ]


class _WithBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, forward: Any, backward: Any, shown: list[bool], *inputs: torch.Tensor) -> Any:
        outputs = _call(forward, inputs)
        ctx.backward_func, ctx.inputs = backward, inputs
        ctx.shown = [x.detach() for x, is_shown in zip((*inputs, *outputs), shown) if is_shown]
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        found = itertools.chain(_call(ctx.backward_func, [*ctx.shown, *grads]), itertools.repeat(None))
        pairs = zip(ctx.inputs, found)
        return None, None, None, *(g if g is None else g.reshape(x.shape).to(x.dtype) for x, g in pairs)


def py_func(
    func: Callable[..., Any],
    x: Any,
    out: Any,
    backward_func: Callable[..., Any] | None = None,
    skip_vars_in_backward_input: Any = None,
) -> Any:
    """An op that runs `func(*x)` and puts its results in `out`, which must be declared with their shapes.

    `backward_func` takes `x`, `out` and `out`'s gradients, less the skipped ones, and gives `x`'s gradients.
    """
    inputs, outputs = _listed(x, "x"), _listed(out, "out")
    if any(var._shape is None for var in outputs):
        raise ValueError("Each variable of out must be declared with a shape.")
    names = [var.name for var in inputs + outputs]
    skipped = {var.name for var in _listed(skip_vars_in_backward_input, "skip_vars_in_backward_input")}
    if skipped - set(names):
        raise ValueError(f"{sorted(skipped - set(names))} can't be skipped: they are not in x or out.")
    shown, metas = [name not in skipped for name in names], [var._meta for var in outputs]

    def run(*values: torch.Tensor) -> Any:
        if backward_func is None:
            return _call(func, values)[: len(outputs)]
        return _WithBackward.apply(func, backward_func, shown, *values)

    block = default_main_program().current_block()
    block.append_op(
        "call_python", {"X": inputs}, {"Out": outputs}, {"function": run, "results": lambda: metas}
    )
    return out
