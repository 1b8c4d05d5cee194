"""Masked softmax, and marking a loss."""

from .._core.checks import check_choice
from .._core.tensor import Tensor
from .._ops import ops

__all__ = ["identity_loss", "softmax_mask_fuse", "softmax_mask_fuse_upper_triangle"]


def softmax_mask_fuse(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    """`softmax(x + mask)` over the last axis."""
    return ops.fused_softmax_mask(x, mask)


def softmax_mask_fuse_upper_triangle(x: Tensor) -> Tensor:
    """The softmax of each row up to the diagonal, and zeros after it."""
    return ops.fused_softmax_mask_upper_triangle(x)


def identity_loss(x: Tensor, reduction: str | int = "none") -> Tensor:
    """`x`, reduced by "sum" (0), "mean" (1) or "none" (2)."""
    if isinstance(reduction, str):
        check_choice(reduction.lower(), "reduction", names := ("sum", "mean", "none"))
        reduction = names.index(reduction.lower())
    return ops.identity_loss(x, reduction=reduction)
