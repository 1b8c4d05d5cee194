"""The `hash` op: xxHash's 64-bit function of each row of ids, computed for all rows at once."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core.dtype import INT32_64
from .._core.op_table import Meta, op

_P1, _P2, _P3, _P4, _P5 = np.array(
    [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5],
    np.uint64,
)


def _rotated(x: np.ndarray, bits: int) -> np.ndarray:
    return x << np.uint64(bits) | x >> np.uint64(64 - bits)


def _mixed(total: Any, word: np.ndarray) -> np.ndarray:
    return _rotated(total + word * _P2, 31) * _P1


def _xxh64(rows: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """`[rows, seeds]` hashes, of a matrix of 32-bit words."""
    halves = rows.astype(np.uint64).T[:, :, None]
    words, zero = halves[:-1:2] | halves[1::2] << np.uint64(32), np.uint64(0)
    striped = len(words) // 4 * 4
    state = seeds + _P5
    if striped:
        lanes = [seeds + _P1 + _P2, seeds + _P2, seeds, seeds - _P1]
        for i in range(striped):
            lanes[i % 4] = _mixed(lanes[i % 4], words[i])
        state = np.add.reduce([_rotated(lane, bits) for lane, bits in zip(lanes, (1, 7, 12, 18))])
        for lane in lanes:
            state = (state ^ _mixed(zero, lane)) * _P1 + _P4
    state = state + np.uint64(4 * len(halves))
    for word in words[striped:]:
        state = _rotated(state ^ _mixed(zero, word), 27) * _P1 + _P4
    if len(halves) % 2:
        state = _rotated(state ^ halves[-1] * _P1, 23) * _P2 + _P3
    state = (state ^ state >> np.uint64(33)) * _P2
    state = (state ^ state >> np.uint64(29)) * _P3
    return state ^ state >> np.uint64(32)


def _rule(x: Meta, *, num_hash: int, **_: Any) -> Meta:
    return x._replace(shape=(*x.shape[:-1], num_hash, 1))


@op(
    "hash",
    "X -> Out",
    dtypes=INT32_64,
    ignores="@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@ runtime_shape",
    infer=_rule,
)
def hash_rows(x: Tensor, *, num_hash: int = 1, mod_by: int = 100000) -> Tensor:
    rows = x.reshape(-1, x.shape[-1]).contiguous().cpu().numpy().view(np.uint32)
    hashes = _xxh64(rows, np.arange(num_hash, dtype=np.uint64)) % np.uint64(mod_by)
    return torch.from_numpy(hashes.astype(np.int64)).to(x).reshape(*x.shape[:-1], num_hash, 1)
