"""The innermost sequences of a LoD tensor, as index tensors."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._core.lod import LoD, carry_lod, is_valid_lod, lod_of
from ..peeking import is_plain


class Segments(NamedTuple):
    starts: Tensor
    lengths: Tensor
    #: For each row, the index of its sequence.
    owners: Tensor
    #: No sequence is empty. False also where that isn't known.
    are_filled: bool = False

    def steps(self) -> Tensor:
        """For each row, its position in its sequence."""
        return torch.arange(len(self.owners), device=self.owners.device) - self.starts.index_select(
            0, self.owners
        )

    def places(self, width: int) -> Tensor:
        """For each row, its place once every sequence has been padded to `width` steps."""
        return self.owners * width + self.steps()

    def padded(self, x: Tensor, width: int, filler: Tensor) -> Tensor:
        """`[sequences, width, ...]`, with one number or one step as the `filler`."""
        count, rows = self.lengths.shape[0], torch.arange(x.shape[0], device=x.device)
        sources = rows.new_full((count * width,), x.shape[0]).scatter(0, self.places(width), rows)
        return (
            torch.cat([x, filler.expand(1, *x.shape[1:])])
            .index_select(0, sources)
            .unflatten(0, (count, width))
        )


def added_rows(grad: Tensor, rows: Tensor, x: Tensor) -> Tensor:
    """The gradient of `x.index_select(0, rows)`."""
    return carry_lod(
        x, grad.new_zeros(x.shape).index_add_(0, rows, grad.reshape(len(rows), *x.shape[1:]).contiguous())
    )


def offsets_of(lengths: Tensor) -> Iterable[int]:
    if torch.compiler.is_exporting():  # A level of a LoD is then a tensor.
        return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    return [0, *lengths.cumsum(0).tolist()]


@lru_cache(maxsize=32)
def _remembered(lod: LoD, rows: int, _in_inference_mode: bool) -> Segments | None:
    """Most of a program's ops meet the same few LoDs. No op may change these tensors, or give one as a result."""
    if not is_valid_lod(lod, rows):
        return None
    offsets = np.array(lod[-1], np.int64)
    lengths = offsets[1:] - offsets[:-1]
    parts = offsets[:-1], lengths, np.arange(len(lengths)).repeat(lengths)
    starts, counts, owners = map(torch.from_numpy, parts)
    return Segments(starts, counts, owners, are_filled=bool(lengths.all()))


def segments(x: Tensor, name: str = "X") -> Segments:
    lod = lod_of(x)
    if not lod:
        raise ValueError(f"{name} must have LoD. Declare it with lod_level=1, and feed a LoDTensor.")
    if is_plain(x) and (parts := _remembered(lod, x.shape[0], torch.is_inference_mode_enabled())):
        return parts
    if not torch.compiler.is_exporting() and not is_valid_lod(lod, len(x)):
        raise ValueError(f"The LoD of {name}, {list(map(list, lod))!s:.200}, doesn't fit its {len(x)} rows.")
    offsets = torch.as_tensor(lod[-1], device=x.device)
    lengths = offsets.diff()
    return Segments(offsets[:-1], lengths, torch.repeat_interleave(lengths, output_size=x.shape[0]))
