"""Taking samples from a batch and joining batches. A sample is a row, or with LoD an outermost sequence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .lod import LoD, lod_of, with_lod


def batch_size(value: torch.Tensor) -> int:
    """The number of samples: rows, or with LoD the outermost sequences."""
    return len(lod_of(value)[0]) - 1 if lod_of(value) else len(value)


def samples(value: torch.Tensor, start: int, stop: int) -> torch.Tensor:
    levels = []
    for offsets in lod_of(value):
        chosen = offsets[start : stop + 1]
        levels.append([offset - chosen[0] for offset in chosen])
        start, stop = chosen[0], chosen[-1]
    return with_lod(value[start:stop], levels) if levels else value[start:stop]


def joined(parts: Sequence[Any]) -> Any:
    """The parts' results one after another. Scalars become a vector."""
    if isinstance(parts[0], list):
        return [joined(items) for items in zip(*parts)]
    whole = torch.cat([torch.atleast_1d(part.to_dense()) for part in parts])
    lod: LoD = lod_of(parts[0])
    for part in parts[1:] if lod else ():
        lod = tuple((*a, *(a[-1] + offset for offset in b[1:])) for a, b in zip(lod, lod_of(part)))
    return with_lod(whole, lod) if lod else whole


def chosen_samples(value: torch.Tensor, lod: LoD, indices: Any) -> torch.Tensor:
    """The samples at `indices`, in that order, of `value` as divided by `lod`."""
    indices, levels = np.asarray(indices, np.int64), []
    for level in map(np.asarray, lod):
        starts, lengths = level[indices], level[indices + 1] - level[indices]
        levels.append(np.concatenate([[0], lengths.cumsum()]))
        indices = np.repeat(starts - levels[-1][:-1], lengths) + np.arange(levels[-1][-1])
    rows = value.index_select(0, torch.from_numpy(indices).to(value.device))
    return with_lod(rows, [level.tolist() for level in levels]) if levels else rows
