"""The innermost sequences of a LoD tensor, as index tensors."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..._core.lod import is_valid_lod, lod_of


class Segments(NamedTuple):
    starts: Tensor
    lengths: Tensor
    #: For each row, the index of its sequence.
    owners: Tensor

    def steps(self) -> Tensor:
        """For each row, its position in its sequence."""
        return torch.arange(len(self.owners), device=self.owners.device) - self.starts[self.owners]


def offsets_of(lengths: Tensor) -> list[int]:
    return [0, *lengths.cumsum(0).tolist()]


def segments(x: Tensor, name: str = "X") -> Segments:
    lod = lod_of(x)
    if not lod:
        raise ValueError(f"{name} must have LoD. Declare it with lod_level=1, and feed a LoDTensor.")
    if not is_valid_lod(lod, len(x)):
        raise ValueError(f"The LoD of {name}, {list(map(list, lod))!s:.200}, doesn't fit its {len(x)} rows.")
    offsets = torch.tensor(lod[-1], device=x.device)
    lengths = offsets.diff()
    return Segments(offsets[:-1], lengths, torch.repeat_interleave(lengths, output_size=len(x)))
