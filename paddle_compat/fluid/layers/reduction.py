"""Reductions. A full one has shape `[1]`."""

from ..._core.tensor import Tensor
from ..._ops import ops
from ..legacy import legacy

__all__ = ["mean"]


@legacy
def mean(x: Tensor, name: str | None = None) -> Tensor:
    return ops.mean(x)
