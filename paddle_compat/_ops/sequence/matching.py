"""Matching two texts. A pair has a map of `channels x rows x columns` numbers, stored flat as one sequence."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ..._core.dtype import FLOAT
from ..._core.lod import lod_of, with_lod
from ..._core.op_table import Meta, op
from .segments import offsets_of, segments


def _inside(lengths: Tensor) -> Tensor:
    return torch.arange(max(int(lengths.max()), 1), device=lengths.device) < lengths[:, None]


def _cells(channels: int, heights: Tensor, widths: Tensor) -> Tensor:
    """Which cells of the padded maps, `[pairs, channels, rows, columns]`, are real."""
    return (_inside(heights)[:, None, :, None] & _inside(widths)[:, None, None]).expand(-1, channels, -1, -1)


def _padded(x: Tensor, real: Tensor, fill: float = 0.0) -> Tensor:
    if x.numel() != real.sum():
        raise ValueError(f"The maps have {x.numel()} numbers, but their sizes come to {int(real.sum())}.")
    return x.new_full(real.shape, fill).masked_scatter(real, x)


def _flat(maps: Tensor, real: Tensor) -> Tensor:
    return with_lod(maps[real][:, None], [offsets_of(real.sum((1, 2, 3)))])


def _column_rule(x: Meta, *_: Any, **__: Any) -> tuple[Meta, Meta]:
    return (Meta((-1, 1), x.dtype, 1),) * 2


@op(
    "match_matrix_tensor",
    "X Y W -> Out Tmp",
    dtypes=FLOAT,
    ignores="dim_t",
    infer=lambda x, *_: (_column_rule(x)[0], Meta((-1, 1), x.dtype)),
    own_lod=True,
)
def match_matrix_tensor(x: Tensor, y: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """`x[i] @ weight[:, channel] @ y[j]` for every two words of a pair."""
    heights, widths = segments(x).lengths, segments(y, "Y").lengths
    projected = torch.einsum("id,dce->ice", x, weight)
    left = _padded(projected, _inside(heights)[..., None, None].expand(-1, -1, *weight.shape[1:]))
    right = _padded(y, _inside(widths)[..., None].expand(-1, -1, y.shape[1]))
    maps = torch.einsum("bice,bje->bcij", left, right)
    return _flat(maps, _cells(weight.shape[1], heights, widths)), projected.reshape(-1, 1)


@op(
    "var_conv_2d",
    "X ROW COLUMN W -> Out Col",
    dtypes=FLOAT,
    no_grad="ROW COLUMN",
    infer=_column_rule,
    own_lod=True,
)
def var_conv_2d(
    x: Tensor,
    row: Tensor,
    column: Tensor,
    weight: Tensor,
    *,
    InputChannel: int = 1,
    OutputChannel: int = 1,
    StrideH: int = 1,
    StrideW: int = 1,
    KernelH: int = 1,
    KernelW: int = 1,
) -> tuple[Tensor, Tensor]:
    heights, widths = segments(row, "ROW").lengths, segments(column, "COLUMN").lengths
    margins = KernelW // 2, (KernelW - 1) // 2, KernelH // 2, (KernelH - 1) // 2
    maps = F.pad(_padded(x, _cells(InputChannel, heights, widths)), margins)
    patches = F.unfold(maps, (KernelH, KernelW), stride=(StrideH, StrideW))
    sizes = -(-heights // StrideH), -(-widths // StrideW)
    results = (weight.reshape(OutputChannel, -1) @ patches, patches)
    out, seen = (_flat(r.view((real := _cells(r.shape[1], *sizes)).shape), real) for r in results)
    return out, seen


def _topk_rule(x: Meta, *_: Any, topks: Sequence[int], channel_num: int) -> tuple[Meta, Meta]:
    return Meta((-1, channel_num * len(topks)), x.dtype, 1), Meta((-1,), torch.int32)


@op(
    "sequence_topk_avg_pooling",
    "X ROW COLUMN -> Out pos",
    dtypes=FLOAT,
    no_grad="ROW COLUMN",
    infer=_topk_rule,
    own_lod=True,
)
def sequence_topk_avg_pooling(
    x: Tensor, row: Tensor, column: Tensor, *, topks: Sequence[int] = (), channel_num: int
) -> tuple[Tensor, Tensor]:
    """For each row, channel and k, the sum of the k largest cells over k. A short row counts as padded with 0."""
    heights, widths, most = segments(row, "ROW").lengths, segments(column, "COLUMN").lengths, max(topks)
    maps = _padded(x, _cells(channel_num, heights, widths), -torch.inf)
    best, places = F.pad(maps.transpose(1, 2)[_inside(heights)], (0, most), value=-torch.inf).topk(most)
    absent, counts = best.isneginf(), torch.tensor(topks, device=x.device)
    out = best.masked_fill(absent, 0).cumsum(-1)[..., counts - 1] / counts
    return with_lod(out.flatten(1), lod_of(row)), places.masked_fill(absent, -1).flatten().int()
