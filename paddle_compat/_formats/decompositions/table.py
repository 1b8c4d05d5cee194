"""The table of decompositions, and the steps that several of them take."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._core.tensor import Tensor
from ..._ops import ops

#: An op's outputs, or None to keep the op as it is.
Results = Tensor | Sequence[Tensor | None] | None
Function = Callable[..., Any]
#: By op type: the function, and whether it also applies in a release that has the op.
Decompositions = dict[str, tuple[Function, bool]]
DECOMPOSITIONS: Decompositions = {}
END = 2**31 - 1


def lowers(types: str, always: bool = False) -> Callable[[Function], Function]:
    def enter(function: Function) -> Function:
        DECOMPOSITIONS.update(dict.fromkeys(types.split(), (function, always)))
        return function

    return enter


def number(value: float, like: Tensor) -> Tensor:
    return ops.fill_constant(shape=[1] * min(like.ndim, 1), value=value, dtype=like.dtype)


def reduced(op: Function, x: Tensor, axes: Sequence[int], keepdim: bool) -> Tensor:
    axes = [axes] if isinstance(axes, int) else list(axes or ())
    return op(x, dim=axes or [0], keep_dim=keepdim, reduce_all=not axes)


def count_of(x: Tensor) -> Tensor:
    return ops.cast(ops.size(x), out_dtype=x.dtype)


def replaced(condition: Tensor, value: float, x: Tensor) -> Tensor:
    return ops.where(condition, ops.fill_any_like(x, value=value), x)


def sliced(x: Tensor, axis: int, start: int, end: int = END) -> Tensor:
    return ops.slice(x, axes=[axis % x.ndim], starts=[start], ends=[end])


def padded(x: Tensor, axis: int, before: int, after: int) -> Tensor:
    """With zeros."""
    return ops.pad(x, paddings=[n * (i == axis % x.ndim) for i in range(x.ndim) for n in (before, after)])


def unsqueezed(x: Tensor, *axes: int) -> Tensor:
    return ops.unsqueeze2(x, axes=list(axes))


def constant(values: Sequence[float], dtype: int) -> Tensor:
    return ops.assign_value(shape=[len(values)], dtype=dtype, values=list(values))
