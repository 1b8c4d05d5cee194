"""Ops of click-through models."""

from typing import Any

import torch
from torch import Tensor

from .._core.dtype import FLOAT
from .._core.lod import lod_of, with_lod
from .._core.op_table import Meta, op


class _CountsAsGradient(torch.autograd.Function):
    """Hands `counts` to the first two columns as their gradient, which is how a server accumulates them."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, counts: Tensor, keep: bool) -> Tensor:
        ctx.counts, ctx.keep = counts, keep
        if not keep:
            return x[:, 2:].clone()
        shows, clicks = x[:, :1].log1p(), x[:, 1:2].log1p()
        return torch.cat([shows, clicks - shows, x[:, 2:]], 1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return torch.cat([ctx.counts.to(grad.dtype), grad[:, 2:] if ctx.keep else grad], 1), None, None


def _cvm_rule(x: Meta, _: Meta, *, use_cvm: bool) -> Meta:
    return x if use_cvm else x._replace(shape=(x.shape[0], x.shape[1] - 2))


@op("cvm", "X CVM -> Y", dtypes=FLOAT, no_grad="CVM", infer=_cvm_rule)
def cvm(x: Tensor, counts: Tensor, *, use_cvm: bool = True) -> Tensor:
    """The first two columns, shows and clicks, become the logs of shows and of the click rate, or are dropped."""
    if lod := lod_of(x):
        lengths = torch.tensor(lod[0], device=x.device).diff()
        counts = counts[: len(lengths)].repeat_interleave(lengths, 0)
    return _CountsAsGradient.apply(x, counts.detach(), use_cvm)


def _filter_rule(rows: Meta, *_: Any, **__: Any) -> Any:
    return Meta((-1, rows.shape[1]), rows.dtype, 1), Meta((-1, 1), torch.float32), Meta((-1, 3), torch.int64)


@op(
    "filter_by_instag",
    "Ins Ins_tag Filter_tag -> Out LossWeight IndexMap",
    infer=_filter_rule,
    own_lod=True,
)
def filter_by_instag(
    rows: Tensor, tags: Tensor, wanted: Tensor, *, is_lod: bool, out_val_if_empty: int = 0
) -> Any:
    """The samples that have a wanted tag. If none has, one row of `out_val_if_empty`, with a weight of 0."""

    def offsets(x: Tensor, use_lod: bool) -> Tensor:
        lod = lod_of(x) if use_lod else None
        return torch.tensor(lod[0], device=x.device) if lod else torch.arange(len(x) + 1, device=x.device)

    hits = torch.isin(tags, wanted).reshape(len(tags), -1).sum(1)
    kept = torch.cat([hits.new_zeros(1), hits.cumsum(0)])[offsets(tags, True)].diff() > 0
    bounds = offsets(rows, is_lod)
    if not kept.any():
        # Adding an empty slice's sum gives `Ins` a gradient of zeros.
        filler = rows[:0].sum(0, keepdim=True).to(rows.dtype) + out_val_if_empty
        results = filler, bounds.new_zeros(1, 1, dtype=torch.float32), bounds.new_tensor([[0, 1, 1]])
        return tuple(with_lod(result, [[0, 1]]) for result in results)
    lengths = bounds.diff()[kept]
    ends, singles = lengths.cumsum(0), [range(len(lengths) + 1)]
    return (
        with_lod(rows[kept.repeat_interleave(bounds.diff())], [[0, *ends.tolist()]]),
        with_lod(bounds.new_ones(len(lengths), 1, dtype=torch.float32), singles),
        with_lod(torch.stack([ends - lengths, bounds[:-1][kept], lengths], 1), singles),
    )
