"""A sum or product with an activation."""

from collections.abc import Sequence

from ...._core.tensor import Tensor
from ...._ops import ops

__all__ = ["fused_elemwise_activation"]


def fused_elemwise_activation(
    x: Tensor,
    y: Tensor,
    functor_list: str | Sequence[str],
    axis: int = -1,
    scale: float = 0.0,
    save_intermediate_out: bool = True,
) -> Tensor:
    """`["relu", "elementwise_add"]` is `relu(x + y)`, and `["elementwise_add", "relu"]` is `x + relu(y)`."""
    names = functor_list.split(",") if isinstance(functor_list, str) else list(functor_list)
    if len(names) != 2:
        raise ValueError(f"functor_list must name two functions, not {functor_list!r}.")
    return ops.fused_elemwise_activation(x, y, functor_list=names, axis=axis, scale=scale)[0]
