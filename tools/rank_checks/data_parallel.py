"""Dygraph data parallelism."""

from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed, nn
from paddle_compat._core import unique_name
from paddle_compat._core.place import CPUPlace, on_place

from .comparison import Run, adamw, assert_same, mean_over_ranks, train, train_alone, weights_of
from .registry import check
from .transformer import WHOLE, Transformer


@check()
def training() -> str:
    model = paddle.DataParallel(Transformer())
    losses = train(model, adamw(model.parameters()), distributed.get_rank(), 2)
    return assert_same(Run(mean_over_ranks(losses), weights_of(model)), train_alone())


@check()
def sampler_and_batch_norm() -> str:
    """The ranks' batches make up one process's, and SyncBatchNorm takes its statistics over them all."""
    data = np.random.RandomState(0).randn(40, 3).astype("float32")

    def run(model: Any, sampler: Any) -> list[float]:
        optimizer, losses = adamw(model.parameters()), []
        for rows in sampler:
            (loss := (model(paddle.to_tensor(data[rows])) - 1).tanh().square().mean()).backward()
            optimizer.step()
            optimizer.clear_grad()
            losses.append(loss.item())
        return losses

    def build() -> Any:
        with unique_name.guard():
            return nn.Sequential(WHOLE.linear("first", 3, 4), nn.BatchNorm1D(4))

    alone, model = build(), paddle.DataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(build()))
    with on_place(CPUPlace()):  # Its running variance is the biased one, as SyncBatchNorm's is.
        wanted = run(alone.to("cpu"), paddle.io.BatchSampler(data, batch_size=4))
    losses = run(model, paddle.io.DistributedBatchSampler(data, batch_size=2))
    return assert_same(Run(mean_over_ranks(losses), weights_of(model)), Run(wanted, weights_of(alone)))
