"""Stable sorting."""

import numpy as np
import torch
from torch import Tensor

from .peeking import is_plain

#: From this many values, NumPy's vectorised sort repays the making of its keys.
_MANY = 512


def _order_by_keys(x: Tensor, descending: bool) -> Tensor:
    """Sorts integers whose high half rises with the float32 value, and whose low half is its position."""
    values = x.numpy(force=True) + np.float32(0)  # Minus zero becomes zero.
    bits = values.view(np.int32)
    ranks = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    ranks[np.isnan(values)] = 0x7FFFFFFF
    keys = (~ranks if descending else ranks).astype(np.int64, order="C")
    keys <<= 32
    keys |= np.arange(x.shape[-1])
    keys.sort()
    keys &= 0xFFFFFFFF
    return torch.from_numpy(keys)


def stable_order(x: Tensor, descending: bool = False) -> Tensor:
    """The indices that sort the last axis, with ties as they came. NaN is the greatest."""
    if is_plain(x) and x.dtype is torch.float32 and _MANY <= x.numel() < 2**32 and x.shape[-1] >= 8:
        return _order_by_keys(x, descending)
    return x.argsort(descending=descending, stable=True)
