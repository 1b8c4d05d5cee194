"""What generated source has in place of the parts of this package that its ops call. Each is copied where needed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ..._core.dtype import TO_TORCH
from ..._core.lod import lengths_to_offsets, lod_of, offsets_to_lengths, with_lod

DTYPES = {int(code): dtype for code, dtype in TO_TORCH.items()}


def torch_dtype(code: int) -> torch.dtype:
    return DTYPES[code]


def from_numpy(array: np.ndarray, copy: bool = True) -> Tensor:
    return torch.from_numpy(np.array(array))


def batch_norm_any_backend(*arguments: Tensor) -> tuple[Tensor, ...]:
    return torch.native_batch_norm(*arguments[:-1])  # type: ignore[arg-type]


def sequences(rows: Tensor, *lengths: Tensor) -> Tensor:
    """`rows`, marked as sequences of these lengths."""
    return with_lod(rows, lengths_to_offsets([level.tolist() for level in lengths]))


def sequences_like(rows: Tensor, *sources: Tensor) -> Tensor:
    """`rows`, divided into sequences as the first source with as many rows is."""
    for source in sources:
        if lod_of(source) and source.shape[:1] == rows.shape[:1]:
            return with_lod(rows, lod_of(source))
    return rows


def sequence_lengths(rows: Tensor, level: int = -1) -> Tensor:
    lengths: Sequence[int] = offsets_to_lengths(lod_of(rows))[level] if lod_of(rows) else [len(rows)]
    return torch.tensor(lengths, dtype=torch.int64, device=rows.device)


def run_padded(
    network: nn.RNNBase, x: Tensor, lengths: Tensor, first: Tensor | tuple[Tensor, ...] | None = None
) -> tuple[Tensor, Tensor | tuple[Tensor, ...]]:
    """Past its length, a sequence keeps its state and gives zeros."""
    steps = x.shape[int(network.batch_first)]
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths.cpu().clamp(1, steps), network.batch_first, False)
    packed, last = network(packed, first)
    out, _ = nn.utils.rnn.pad_packed_sequence(packed, network.batch_first, total_length=steps)
    ran = (lengths > 0).reshape(1, -1, 1)
    out = out * (ran.transpose(0, 1) if network.batch_first else ran)
    if isinstance(last, tuple):
        return out, tuple(new.where(ran, 0 if first is None else first[i]) for i, new in enumerate(last))
    return out, last.where(ran, 0 if first is None else first)
