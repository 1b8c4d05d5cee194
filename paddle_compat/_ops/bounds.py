"""Gradients at bounds, where torch promises nothing."""

import torch
from torch import Tensor


def clamp_closed(x: Tensor, low: float, high: float) -> Tensor:
    """`clamp` with a gradient that passes at the bounds. torch's own doesn't from 2.14."""
    if not (x.requires_grad and torch.is_grad_enabled()):
        return x.clamp(low, high)
    clamped = x.detach().clamp(low, high)
    return torch.where(clamped == x, x, clamped)


def magnitude(x: Tensor) -> Tensor:
    """`abs` that passes no gradient at 0. torch multiplies by 0, which makes NaN of that of `sqrt(abs(x))`."""
    return (x.masked_fill(x == 0, 0) if x.requires_grad and torch.is_grad_enabled() else x).abs()
