"""Conversion between NumPy arrays and torch tensors."""

from typing import Any

import numpy as np
import torch

from .dtensors import whole
from .dtype import FLOAT8, TO_TORCH, as_dtype

_COMMON = frozenset(map(np.dtype, ("float32", "float64", "int32", "int64")))
#: Below this many elements NumPy copies sooner than torch.
_SMALL = 1 << 15


def from_numpy(array: Any, *, copy: bool = True) -> torch.Tensor:
    """A CPU tensor with the array's values. uint16 is read as the bits of bfloat16, as in Paddle."""
    array = np.asarray(array)
    if array.dtype in _COMMON and array.flags.carray and array.size > 1 and min(array.strides) >= 0:
        return torch.from_numpy(array.copy() if copy else array)
    dtype = TO_TORCH[as_dtype(array.dtype)]
    usable = array.flags.writeable and array.dtype.isnative and min(array.strides, default=0) >= 0
    if copy or not usable:
        array = np.array(array, dtype=array.dtype.newbyteorder("="), order="C")
    if dtype is torch.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(dtype)
    return torch.from_numpy(array)


def to_numpy(value: torch.Tensor, *, copy: bool = True) -> np.ndarray:
    """A C-ordered copy, or without `copy` perhaps a view. bfloat16 comes back as its bits in uint16, float8 in int8."""
    # Not for parameters, whose memory FSDP2 resizes: `numpy` would forbid that.
    is_usual = type(value) is torch.Tensor and value.dtype is torch.float32
    if is_usual and value.is_cpu and not value.is_sparse and value.numel() < _SMALL:
        return value.numpy(force=True).copy()
    value = whole(value.detach())
    if value.is_sparse:
        value = value.to_dense()
    if (
        not copy
        and value.dtype is torch.float32
        and value.is_cpu
        and value.is_contiguous()
        and value.numel() >= _SMALL
    ):
        return np.from_dlpack(value.resolve_neg())  # It leaves the memory free to be resized.
    value = value.to("cpu", copy=True, memory_format=torch.contiguous_format)
    if value.dtype is torch.bfloat16:
        return value.view(torch.int16).numpy().view(np.uint16)
    if value.dtype in FLOAT8:
        return value.view(torch.int8).numpy()
    return value.resolve_conj().resolve_neg().numpy()
