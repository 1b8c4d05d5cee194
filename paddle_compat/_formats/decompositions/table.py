"""The table of decompositions, and the steps that several of them take."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._ops import ops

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


def number(value: float, like: Any) -> Any:
    return ops.fill_constant(shape=[1] * min(like.ndim, 1), value=value, dtype=like.dtype)


def reduced(op: Function, x: Any, axes: Sequence[int], keepdim: bool) -> Any:
    axes = [axes] if isinstance(axes, int) else list(axes or ())
    return op(x, dim=axes or [0], keep_dim=keepdim, reduce_all=not axes)


def count_of(x: Any) -> Any:
    return ops.cast(ops.size(x), out_dtype=x.dtype)


def replaced(condition: Any, value: float, x: Any) -> Any:
    return ops.where(condition, ops.fill_any_like(x, value=value), x)


def sliced(x: Any, axis: int, start: int, end: int = END) -> Any:
    return ops.slice(x, axes=[axis % x.ndim], starts=[start], ends=[end])


def padded(x: Any, axis: int, before: int, after: int) -> Any:
    """With zeros."""
    return ops.pad(x, paddings=[n * (i == axis % x.ndim) for i in range(x.ndim) for n in (before, after)])


def unsqueezed(x: Any, *axes: int) -> Any:
    return ops.unsqueeze2(x, axes=list(axes))


def constant(values: Sequence[float], dtype: Any) -> Any:
    return ops.assign_value(shape=[len(values)], dtype=dtype, values=list(values))
