"""Products used by click-through-rate models."""

from typing import Any

import torch
from torch import Tensor

from .._core.dtype import FLOAT
from .._core.op_table import Meta, op


@op("batch_fc", "Input W Bias -> Out", dtypes=FLOAT)
def batch_fc(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A fully connected layer for each slot, which is the first axis."""
    return torch.baddbmm(bias.unsqueeze(1), x, weight)


def _attention_rule(x: Meta, ranks: Meta, weight: Meta, **_: Any) -> Meta:
    return x._replace(shape=(x.shape[0], weight.shape[1]))


@op(
    "rank_attention",
    "X RankOffset RankParam -> Out",
    dtypes=FLOAT,
    ignores="MaxSize",
    no_grad="X",
    infer=_attention_rule,
)
def rank_attention(x: Tensor, ranks: Tensor, weight: Tensor, *, MaxRank: int = 3) -> Tensor:
    """Each sample sums its page's samples, each through the weight for their two ranks.

    A row of RankOffset is the sample's rank, then a rank and a row index for each of the others. Ranks
    count from 1, and anything lower is absent. As in Paddle, only the weight gets a gradient.
    """
    own, others, rows = ranks[:, :1].long() - 1, ranks[:, 1::2].long() - 1, ranks[:, 2::2].long()
    present = (own >= 0) & (others >= 0)
    blocks = weight.reshape(MaxRank**2, x.shape[1], -1)[(own * MaxRank + others) * present]
    return torch.einsum("nkd,nkdo->no", x.detach()[rows * present] * present[..., None], blocks)
