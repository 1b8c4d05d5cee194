"""Attention under a mask that is given as ranges of hidden rows for each column."""

from typing import Any

import torch
from torch import Tensor

from .._core.dtype import FLOAT
from .._core.op_table import op
from .attention import flash_attn

#: Queries attend in runs of this many, so that no mask grows with the square of a long sequence.
_RUN = 2048


def _hidden(bounds: Tensor | None, row: Tensor, column: Tensor, causal: bool, extra_keys: int) -> Tensor:
    """Causal attention lines the last query up with the last key, as the flash kernels do."""
    hidden = column > row + extra_keys if causal else torch.zeros_like(column > row)
    if bounds is None:
        return hidden
    edges = bounds[:, :, None].unbind(-1)
    if len(edges) not in ((1, 2) if causal else (2, 4)):
        raise ValueError(
            "startend_row_indices must have 1 or 2 numbers for each key if causal, and otherwise 2 or 4, "
            f"not {len(edges)}."
        )
    if len(edges) == 1:
        return hidden | (row >= edges[0])
    if len(edges) == 2 and not causal:
        return (row >= edges[0]) | (row < edges[1])
    for start, end in zip(edges[::2], edges[1::2]):
        hidden = hidden | ((row >= start) & (row < end))
    return hidden


@op(
    "flashmask_attention", "q k v startend_row_indices? -> out softmax_lse?", dtypes=FLOAT, ignores="rng_name"
)
def flashmask_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bounds: Tensor | None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    is_test: bool = False,
    scale: float | None = None,
    all_outputs: bool = False,
) -> Any:
    """A query that sees no key gives zeros."""
    rows, heads, columns = q.shape[1], q.shape[2], k.shape[1]
    if bounds is None and not all_outputs and (rows == columns or not causal):
        return flash_attn(q, k, v, None, dropout=dropout, causal=causal, is_test=is_test, scale=scale)
    if bounds is not None and 1 < bounds.shape[1] < heads:
        bounds = bounds.repeat_interleave(heads // bounds.shape[1], 1)
    column, outs, sums = torch.arange(columns, device=q.device), [], []
    for part, row in zip(q.split(_RUN, 1), torch.arange(rows, device=q.device)[:, None].split(_RUN)):
        hidden = _hidden(bounds, row, column, causal, columns - rows)
        outs.append(flash_attn(part, k, v, ~hidden, dropout=dropout, is_test=is_test, scale=scale)[0])
        if all_outputs:
            keys = k.repeat_interleave(heads // k.shape[2], 2)
            scores = torch.einsum("bqhd,bkhd->bhqk", part.float(), keys.float()) * (
                scale or q.shape[3] ** -0.5
            )
            sums.append(scores.masked_fill(hidden, -torch.inf).logsumexp(-1))
    return torch.cat(outs, 1), torch.cat(sums, 2) if all_outputs else None
