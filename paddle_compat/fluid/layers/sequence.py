"""Layers on LoD tensors."""

from collections.abc import Sequence

import torch

from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.functional import sequence_mask
from ...static.nn import sequence
from ...static.nn.sequence import *  # noqa: F403
from ._families import REALS, expect

__all__ = ["lod_append", "lod_reset", "sequence_mask"]
__all__ += sequence.__all__


def lod_reset(x: Tensor, y: Tensor | None = None, target_lod: Sequence[int] | None = None) -> Tensor:
    """`x` under `y`'s LoD, or under the offsets in `y` or in `target_lod`."""
    if y is None and target_lod is None:
        raise ValueError("lod_reset needs y or target_lod.")
    return ops.lod_reset(x, y, target_lod=target_lod or ())


def lod_append(x: Tensor, level: Tensor | Sequence[int]) -> Tensor:
    """`x` with these offsets as a new innermost level."""
    if x is None or not isinstance(level, Tensor | list | tuple):
        raise ValueError("lod_append needs a tensor, and a level that is a list, a tuple or a tensor.")
    expect(REALS - {torch.float16}, x=x)
    if isinstance(level, Tensor):
        return ops.lod_reset(x, level, append=True)
    return ops.lod_reset(x, target_lod=level, append=True)
