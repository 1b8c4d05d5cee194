"""Derivatives of a function at a point."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ... import tensor as T
from ..._core.tensor import Tensor
from ...autograd import derivatives, grad

__all__ = ["Hessian", "Jacobian", "jvp", "vjp"]


def as_tensors(xs: Any) -> Any:
    """A tensor, or a sequence of them, as a tuple."""
    return (xs,) if isinstance(xs, Tensor) else tuple(xs) if isinstance(xs, Sequence) else xs


def _argument(x: Tensor) -> Tensor:
    """A copy that takes a gradient, so that a tensor given twice counts as two arguments."""
    copy = x.clone()
    copy.stop_gradient = False
    return copy


def _slopes(ys: Any, xs: Any, v: Any) -> Any:
    """Differentiable gradients, arranged as `xs` is, with zeros for an unused input."""
    found = grad(ys, xs, v, create_graph=True, allow_unused=True)
    slopes = tuple(T.zeros_like(x) if slope is None else slope for x, slope in zip(as_tensors(xs), found))
    return slopes[0] if isinstance(xs, Tensor) else slopes


def _evaluated(func: Callable[..., Any], xs: Any) -> tuple[Any, Any]:
    arguments = tuple(map(_argument, as_tensors(xs)))
    return func(*arguments), arguments[0] if isinstance(xs, Tensor) else arguments


def _check_vector(v: Any, like: Any) -> None:
    if v is not None and [x.shape for x in as_tensors(v)] != [x.shape for x in as_tensors(like)]:
        raise RuntimeError(f"v must have the shapes {[x.shape for x in as_tensors(like)]}.")


def vjp(func: Callable[..., Any], xs: Any, v: Any = None) -> tuple[Any, Any]:
    """`func(*xs)`, and `v` times its Jacobian. `v` is ones by default."""
    ys, xs = _evaluated(func, xs)
    _check_vector(v, ys)
    return ys, _slopes(ys, xs, v)


def jvp(func: Callable[..., Any], xs: Any, v: Any = None) -> tuple[Any, Any]:
    """`func(*xs)`, and its Jacobian times `v`. `v` is ones by default."""
    ys, xs = _evaluated(func, xs)
    _check_vector(v, xs)
    # A backward pass is linear in its seed, so its derivative for the seed is the forward product.
    seeds = tuple(_argument(T.zeros_like(y)) for y in as_tensors(ys))
    return ys, _slopes(_slopes(ys, xs, seeds), seeds[0] if isinstance(ys, Tensor) else seeds, v)


def _flat_function(func: Callable[..., Any], xs: Any, batched: bool) -> tuple[Tensor, Tensor]:
    """All the outputs and all the inputs, each as one vector or a batch of vectors."""

    def joined(tensors: Any) -> Tensor:
        return T.concat([x.reshape([*x.shape[:batched], -1]) for x in as_tensors(tensors)], -1)

    flat, shapes = _argument(joined(xs)), [x.shape for x in as_tensors(xs)]
    pieces = T.split(flat, [math.prod(shape[batched:]) for shape in shapes], -1)
    return joined(func(*map(T.reshape, pieces, shapes))), flat


class Jacobian(derivatives.Jacobian):
    """The lazy Jacobian of `func` at `xs`, with the inputs and the outputs flattened and joined."""

    def __init__(self, func: Callable[..., Any], xs: Any, is_batched: bool = False) -> None:
        super().__init__(*_flat_function(func, xs, is_batched), is_batched)


class Hessian(derivatives.Jacobian):
    """The lazy Hessian of a function that gives one number, or one for each sample."""

    def __init__(self, func: Callable[..., Any], xs: Any, is_batched: bool = False) -> None:
        y, x = _flat_function(func, xs, is_batched)
        if y.shape[-1] != 1:
            raise RuntimeError(f"func must give one number for each sample, not {y.shape[-1]}.")
        super().__init__(_slopes(y, x, None), x, is_batched)
