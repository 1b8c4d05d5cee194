"""Turning a LoD batch into time steps and back, and dividing a batch by a mask.

A rank table lists the sequences of one level, longest first, as (index, length) rows. It carries the levels
above that one as its LoD.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._core.lod import lod_of, with_lod
from ..._core.op_table import Meta, op
from ..._core.place import current_device
from ..._core.samples import batch_size, chosen_samples, joined, samples
from ..peeking import is_plain


def _any_rows(x: Meta, *_: Any, **__: Any) -> Meta:
    return x._replace(shape=(-1, *x.shape[1:]))


def _ranked(table: Tensor) -> tuple[np.ndarray, np.ndarray]:
    indices, lengths = table.cpu().numpy().T
    return indices, lengths


@op(
    "lod_rank_table",
    "X -> Out",
    infer=lambda x, level: Meta((-1, 2), torch.int64, level),
    differentiable=False,
    own_lod=True,
)
def lod_rank_table(x: Tensor, *, level: int = 0) -> Tensor:
    if level >= len(lod_of(x)):
        raise ValueError(f"X has {len(lod_of(x))} levels of LoD, so it has no level {level}.")
    lengths = np.diff(lod_of(x)[level])
    order = np.argsort(-lengths, kind="stable")
    return with_lod(torch.from_numpy(np.stack([order, lengths[order]], 1)), lod_of(x)[:level])


@op(
    "max_sequence_len",
    "RankTable -> Out",
    infer=lambda _: Meta((1,), torch.int64),
    differentiable=False,
    own_lod=True,
)
def max_sequence_len(table: Tensor) -> Tensor:
    return table[:1, 1].to(current_device(), copy=True)  # The table itself stays on the host.


def _steps_rule(x: Meta, table: Meta) -> Meta:
    return Meta((-1, *x.shape[1:]), x.dtype, max(x.lod_level - table.lod_level - 1, 0), True)


@op("lod_tensor_to_array", "X RankTable -> Out", infer=_steps_rule, own_lod=True)
def lod_tensor_to_array(x: Tensor, table: Tensor) -> list[Tensor]:
    """Item t holds step t of each sequence that is that long."""
    (indices, lengths), level = _ranked(table), len(lod_of(table))
    starts, below = np.asarray(lod_of(x)[level])[indices], lod_of(x)[level + 1 :]
    return [chosen_samples(x, below, starts[lengths > step] + step) for step in range(lengths.max(initial=0))]


def _sequences_rule(array: Meta, table: Meta) -> Meta:
    return Meta((-1, *array.shape[1:]), array.dtype, array.lod_level + table.lod_level + 1)


@op("array_to_lod_tensor", "X RankTable -> Out", infer=_sequences_rule, own_lod=True)
def array_to_lod_tensor(array: list[Tensor], table: Tensor) -> Tensor:
    indices, lengths = _ranked(table)
    ranks, whole = np.argsort(indices), joined(array)
    offsets = np.concatenate([[0], lengths[ranks].cumsum()])
    step_starts = np.cumsum([0, *map(batch_size, array)])
    steps = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths[ranks])
    out = chosen_samples(whole, lod_of(whole), step_starts[steps] + np.repeat(ranks, lengths[ranks]))
    return with_lod(out, [*lod_of(table), offsets, *lod_of(out)])


@op("shrink_rnn_memory", "X I RankTable -> Out", infer=_any_rows, own_lod=True)
def shrink_rnn_memory(x: Tensor, step: Tensor, table: Tensor) -> Tensor:
    """The samples whose sequences haven't ended by this step."""
    lengths = table.numpy()[:, 1] if is_plain(table) else table[:, 1]
    return samples(x, 0, int((lengths > step.item()).sum()))


@op("reorder_lod_tensor_by_rank", "X RankTable -> Out", infer=lambda x, _: x, own_lod=True)
def reorder_lod_tensor_by_rank(x: Tensor, table: Tensor) -> Tensor:
    return chosen_samples(x, lod_of(x), _ranked(table)[0])


def _flags(mask: Tensor) -> np.ndarray:
    return mask.reshape(-1).bool().cpu().numpy()


@op(
    "split_lod_tensor",
    "X Mask -> OutTrue OutFalse",
    infer=lambda x, *_, **__: (_any_rows(x),) * 2,
    own_lod=True,
)
def split_lod_tensor(x: Tensor, mask: Tensor, *, level: int = 0) -> tuple[Tensor, Tensor]:
    flags, lod = _flags(mask), lod_of(x)[level:]
    return chosen_samples(x, lod, np.flatnonzero(flags)), chosen_samples(x, lod, np.flatnonzero(~flags))


def _merge_rule(x: Meta, mask: Meta, if_true: Meta, if_false: Meta, **_: Any) -> Meta:
    return _any_rows(if_true)


@op(
    "merge_lod_tensor merge_lod_tensor_infer",
    "X Mask InTrue InFalse -> Out",
    no_grad="X",
    infer=_merge_rule,
    own_lod=True,
)
def merge_lod_tensor(x: Tensor, mask: Tensor, if_true: Any, if_false: Any, *, level: int = 0) -> Tensor:
    """The inverse of `split_lod_tensor`. A side with no samples may be unset."""
    flags = _flags(mask)
    whole = joined([part for part, count in ((if_true, flags.sum()), (if_false, (~flags).sum())) if count])
    out = chosen_samples(whole, lod_of(whole), np.argsort(np.argsort(~flags, kind="stable")))
    return with_lod(out, [*lod_of(x)[:level], *lod_of(out)])
