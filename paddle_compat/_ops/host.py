"""Ops that reach Python while a program runs: printing, asserting and calling back."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.lod import carry_lod, lod_of
from .._core.op_table import Meta, op
from .shape_rules import like_first


def _shown(x: Tensor, count: int) -> str:
    values = x.detach().to_dense().reshape(-1)
    return " ".join(f"{value:g}" for value in (values if count < 0 else values[:count]).tolist())


@op("print", "In -> Out", ignores="is_forward print_tensor_layout", infer=like_first, impure=True)
def print_(
    x: Tensor,
    *,
    first_n: int = -1,
    message: str = "",
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "BOTH",
    name: str = "",
    runs: Any = None,
) -> Tensor:
    """`runs` counts this op's calls, for `first_n`."""

    def show(value: Tensor, label: str) -> None:
        fields = {
            "message": message,
            "lod": print_tensor_lod and [list(level) for level in lod_of(value)],
            "shape": print_tensor_shape and str(list(value.shape)),
            "dtype": print_tensor_type and str(value.dtype).removeprefix("torch."),
            "data": f"[{_shown(value, summarize)}]",
        }
        title = [f"Variable: {label}"] if print_tensor_name and name else []
        print(*title, *(f"  - {key}: {text}" for key, text in fields.items() if text), sep="\n")

    out = carry_lod(x, x.view_as(x))
    if first_n < 0 or next(runs or itertools.count()) < first_n:
        if print_phase != "BACKWARD":
            show(x, name)
        if print_phase != "FORWARD" and out.requires_grad:
            out.register_hook(lambda grad: show(grad, f"{name}@GRAD"))
    return out


@op("assert", "Cond Data*? ->", differentiable=False, impure=True)
def assert_(
    condition: Tensor, data: Sequence[Tensor] | None, *, summarize: int = -1, message: str = ""
) -> None:
    if condition.numel() != 1:
        raise ValueError(f"The condition must have one element, not {condition.numel()}.")
    if not condition.item():
        shown = "".join(f" [{_shown(x, summarize)}]" for x in data or ())
        raise ValueError(f"The assertion failed. {message}{shown}".strip())


@op("is_unset", "X -> Out", infer=lambda _: Meta((), torch.bool), differentiable=False, passes_lod=True)
def is_unset(x: Tensor | None) -> Tensor:
    """Whether a variable that only some paths write has no value."""
    return torch.tensor(x is None)


@op("call_python", "X* -> Out*", infer=lambda _, *, results, **__: list(results()), impure=True, own_lod=True)
def call_python(
    xs: Sequence[Any], *, function: Callable[..., Any], results: Callable[[], Sequence[Meta]]
) -> Any:
    """`function` takes and returns torch values, and autograd sees through it. `results` declares them."""
    return list(function(*xs))


@op("torch_call", "X* -> Out")
def torch_call(xs: Sequence[Any], *, function: Callable[..., Any]) -> Any:
    """A node that a user's pass put into a graph."""
    return function(*xs)
