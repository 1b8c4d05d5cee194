"""Choosing elements by a mask or by indices, where torch's own kernel is slow on a CPU.

Those branch on each element of a mask, and find each element's address on its own.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .native import shortcut
from .peeking import is_large, is_plain

#: Below this many elements, one slow call costs less than several quick ones.
MANY = 4096


def true_places(mask: Tensor) -> Tensor:
    """The flat indices where a plain mask holds."""
    return torch.from_numpy(np.flatnonzero(mask.numpy(force=True)))


def masked(x: Tensor, mask: Tensor) -> Tensor:
    """`x[mask]`."""
    if is_plain(x, mask) and mask.dtype is torch.bool and x.layout is torch.strided and mask.ndim:
        if x.numel() >= MANY:
            if mask.shape == x.shape[: mask.ndim]:
                return x.flatten(0, mask.ndim - 1).index_select(0, true_places(mask))
        elif x.dtype is torch.float32 and mask.is_same_size(x) and not (x.requires_grad or x.is_neg()):
            return torch.from_numpy(x.numpy()[mask.numpy()])
    return x[mask]


def fill_masked(x: Tensor, key: tuple[Any, ...], value: Any) -> bool:
    """Does `x[key] = value` if that writes a number where a mask of its shape holds, and says whether it did."""
    mask = key[0] if len(key) == 1 else None
    if type(value) is not float or not isinstance(mask, Tensor) or not is_plain(x, mask) or x.requires_grad:
        return False
    fits = mask.dtype is torch.bool and x.dtype is torch.float32 and mask.is_same_size(x)
    if not (fits and x.is_contiguous()):
        return False
    if x.numel() < 4 * MANY:
        x.masked_fill_(mask, value)
    else:
        x.copy_(chosen(mask, x.new_full((), value), x))
    return True


def indexed(x: Tensor, index: Tensor) -> Tensor:
    """`x[index]`, for a mask or for integers."""
    if index.dtype is torch.bool:
        return masked(x, index)
    if is_large(x, MANY) and is_plain(index) and x.ndim > 1 and x.is_contiguous():
        with suppress(IndexError, RuntimeError):  # It takes no negative index.
            return x.index_select(0, index) if index.ndim == 1 else _rows_in_shape(x, index)
    return x[index]


def _rows_in_shape(x: Tensor, index: Tensor) -> Tensor:
    return x.index_select(0, index.flatten()).view(*index.shape, *x.shape[1:])


def flat_rows(x: Tensor, index: Tensor) -> Tensor | None:
    """The rows that plain coordinates name, once those axes of `x` are one. None where that wouldn't pay."""
    depth = index.shape[-1]
    if not 0 < depth < x.ndim or index.numel() * math.prod(x.shape[depth:]) < depth * MANY:
        return None
    try:
        rows = np.ravel_multi_index(tuple(index.numpy(force=True).reshape(-1, depth).T), x.shape[:depth])
    except (ValueError, TypeError):  # Negative and bad indices take the general way.
        return None
    return torch.from_numpy(rows)


def _blended(mask: Tensor, x: Tensor, y: Tensor) -> Any:
    """Chooses between the floats' bits by arithmetic."""
    ones, shapes = mask.view(torch.uint8).clamp(max=1), (x.shape, y.shape)
    needs = x.requires_grad, y.requires_grad
    first, second = x.detach().view(torch.int32), y.detach().view(torch.int32)
    out = ((first ^ second) * ones).bitwise_xor_(second)

    def backward(grad: Tensor) -> Any:
        bits = grad.view(torch.int32)
        kept = bits * ones
        parts = kept, bits ^ kept if needs[1] else kept
        return None, *(
            part.view(torch.float32).sum_to_size(shape) if need else None
            for part, shape, need in zip(parts, shapes, needs)
        )

    return [out.view(torch.float32)], backward


def chosen(mask: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`torch.where`."""
    if is_plain(mask, x, y) and mask.numel() >= 4 * MANY and x.dtype is y.dtype is torch.float32:
        if mask.dtype is torch.bool:
            return shortcut(_blended, lambda *inputs: [torch.where(*inputs)], mask, x, y)[0]
    return torch.where(mask, x, y)
