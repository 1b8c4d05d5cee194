"""Dygraph data parallelism."""

import paddle_compat as paddle
from paddle_compat import distributed

from .comparison import Run, adamw, assert_same, mean_over_ranks, train, train_alone, weights_of
from .registry import check
from .transformer import Transformer


@check()
def training() -> str:
    model = paddle.DataParallel(Transformer())
    losses = train(model, adamw(model.parameters()), distributed.get_rank(), 2)
    return assert_same(Run(mean_over_ranks(losses), weights_of(model)), train_alone())
