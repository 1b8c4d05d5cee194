"""Rounding as C does it, which Paddle's kernels use."""

import torch
from torch import Tensor


def rounded(x: Tensor) -> Tensor:
    """Halves go away from zero. Adding a whole 0.5 would also carry the number just below a half over."""
    almost_half = 0.5 - torch.finfo(x.dtype).eps / 4
    return x.add(x.sign(), alpha=almost_half).trunc()
