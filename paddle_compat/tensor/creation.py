"""Making tensors from data."""

from typing import Any

import numpy as np
import torch

from .._core.arrays import from_numpy
from .._core.dtype import FROM_TORCH, torch_dtype
from .._core.place import as_place
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._ops import ops

__all__ = ["to_tensor"]


def to_tensor(data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True) -> Tensor:
    """A tensor with a copy of `data`. Python floats take the default dtype, and arrays keep theirs."""
    value = from_numpy(data)
    if dtype is not None:
        value = value.to(torch_dtype(dtype))
    elif value.dtype is torch.float64 and not isinstance(data, np.ndarray):
        value = value.to(torch_dtype(None))
    if value.ndim == 0 and not state.level.zero_dim:
        value = value.reshape(1)
    if state.static:
        out = ops.assign_value(shape=value.shape, dtype=FROM_TORCH[value.dtype], values=wrap(value).numpy())
    else:
        place = as_place(place)
        out = wrap(value.to(place.device))
        out._place = place
    out.stop_gradient = stop_gradient
    return out
