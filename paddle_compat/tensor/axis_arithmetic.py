"""The arithmetic of 1.x, which 2.5 kept privately: `y`'s axes line up with those of `x` from `axis`."""

from collections.abc import Callable

from .._core.tensor import Tensor
from .._ops import ops


def _with_axis(op_type: str) -> Callable[..., Tensor]:
    def combine(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
        return getattr(ops, f"elementwise_{op_type}")(x, y, axis=axis)

    return combine


_add_with_axis, _subtract_with_axis = _with_axis("add"), _with_axis("sub")
_multiply_with_axis, _divide_with_axis = _with_axis("mul"), _with_axis("div")
