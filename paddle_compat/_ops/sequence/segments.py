"""The innermost sequences of a LoD tensor, as index tensors."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..._core.lod import LoD, carry_lod, is_valid_lod, lod_of
from ..peeking import is_plain

T = TypeVar("T")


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

    def sources(self, width: int) -> Tensor:
        """The inverse of `places`, with the number of rows for padding."""
        count = self.owners.shape[0]
        rows = torch.arange(count, device=self.owners.device)
        return rows.new_full((self.lengths.shape[0] * width,), count).scatter(0, self.places(width), rows)


def added_rows(grad: Tensor, rows: Tensor, x: Tensor) -> Tensor:
    """The gradient of `x.index_select(0, rows)`."""
    return carry_lod(
        x,
        grad.new_zeros(*x.shape).index_add_(0, rows, grad.reshape(rows.shape[0], *x.shape[1:]).contiguous()),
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


@lru_cache(maxsize=32)
def _worked_out(
    find: Callable[..., T], lods: tuple[tuple[LoD, int], ...], numbers: tuple[int, ...], mode: bool
) -> T | None:
    parts = [_remembered(lod, rows, mode) if lod else None for lod, rows in lods]
    return None if any(part is None for part in parts) else find(*parts, *numbers)


def from_segments(find: Callable[..., T], xs: Sequence[Tensor], *numbers: int) -> T:
    """`find` of each tensor's segments and the numbers. An op and its gradient share it, so neither may change it."""
    if is_plain(*xs):
        lods = tuple([(lod_of(x), x.shape[0]) for x in xs])
        if (found := _worked_out(find, lods, numbers, torch.is_inference_mode_enabled())) is not None:
            return found
    return find(*map(segments, xs), *numbers)


def padded_rows(x: Tensor, like: Tensor, width: int, filler: Tensor) -> Tensor:
    """Rows in the sequences of `like` as `[sequences, width, ...]`. The `filler` is one number or one step."""
    rows = torch.cat([x, filler.expand(1, *x.shape[1:])])
    count = segments(like).lengths.shape[0]
    return rows.index_select(0, from_segments(Segments.sources, [like], width)).unflatten(0, (count, width))
