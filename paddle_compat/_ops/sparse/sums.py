"""Adding two sparse tensors."""

import numpy as np
import torch
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.op_table import op
from ..native import Array, native, suits_native
from .structure import merge, recounted


@native
def _pack(indices: Array, bits: int, keys: Array) -> bool:
    """Write each position as one number, and then a greater one. Gives whether they fit and rise."""
    count, seen, is_rising = indices.shape[1], 0, True
    for axis in range(len(indices)):
        for i in range(count):
            keys[i] = keys[i] << bits | indices[axis, i]
            seen |= indices[axis, i]
    keys[count] = 1 << 62
    for i in range(count):
        is_rising &= keys[i] < keys[i + 1]
    return is_rising and seen >> bits == 0


@native
def _zipped(a: Array, x: Array, b: Array, y: Array) -> tuple[Array, Array] | None:
    """The sum of two tensors in one pass, if their positions rise."""
    axes = len(a)
    if not axes or a.shape != (len(b), len(x)) or b.shape[1] != len(y):
        return None
    bits, most = 62 // axes, len(x) + len(y)
    room = np.zeros(2 * most + 2, np.int64)
    left, right, keys = room[: len(x) + 1], room[len(x) + 1 : most + 2], room[most + 2 :]
    if not (_pack(a, bits, left) and _pack(b, bits, right)):
        return None
    sums, i, j, count = np.empty(most, x.dtype), 0, 0, 0
    while i < len(x) or j < len(y):
        p, q = left[i], right[j]
        keys[count], sums[count] = min(p, q), x[i] if p < q else y[j] if q < p else x[i] + y[j]
        i, j, count = i + (p <= q), j + (q <= p), count + 1
    places = np.empty((axes, count), a.dtype)
    for axis in range(axes):
        for k in range(count):
            places[axis, k] = keys[k] >> bits * (axes - 1 - axis) & (1 << bits) - 1
    return places, sums[:count]


@op("sparse_add_stored", "Indices Values YIndices YValues -> OutIndices OutValues", infer=recounted)
def add_stored(indices: Tensor, x: Tensor, y_indices: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    are_numbers = x.ndim == 1 == y.ndim and x.dtype is y.dtype and x.dtype in FLOAT32_64
    if are_numbers and not (x.requires_grad or y.requires_grad) and suits_native(x, y):
        if found := _zipped(indices.numpy(), x.numpy(), y_indices.numpy(), y.numpy()):
            return torch.from_numpy(found[0]), torch.from_numpy(found[1])
    if x.ndim != y.ndim:
        raise ValueError(
            f"The tensors must have the same sparse axes, not {len(indices)} and {len(y_indices)}."
        )
    positions, rows = merge(torch.cat([indices, y_indices], 1), torch.cat([x, y.to(x.dtype)]))
    return positions.to(indices.dtype), rows
