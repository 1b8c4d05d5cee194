"""Numbers as tensors. Given a Python number, torch makes one at each call, which doubles a small call's time."""

from functools import lru_cache

import torch
from torch import Tensor


@lru_cache(maxsize=64)
def float32(value: float) -> Tensor:
    """It is shared: don't change it, or let autograd save it."""
    return torch.tensor(value, dtype=torch.float32, device="cpu")
