"""Mixed precision in dygraph jobs: when one rank overflows, every rank skips the update."""

from collections.abc import Callable
from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed, nn
from paddle_compat._core.dtensors import local_part
from paddle_compat.distributed import fleet
from paddle_compat.distributed.fleet.utils import mix_precision_utils

from .comparison import Run, adamw, assert_same, mean_over_ranks, share, weights_of
from .hybrid_job import job_parts, pipeline_model, start, train_pipeline, whole_weights
from .registry import check
from .sharding import sharded
from .transformer import Transformer, batches


def _scaler() -> Any:
    return paddle.amp.GradScaler(init_loss_scaling=1024, decr_every_n_nan_or_inf=1)


def _job(kind: str) -> tuple[Any, Any]:
    if not kind.endswith("_degree"):
        return sharded(kind, Transformer())
    start(**{kind: 2})
    model = fleet.distributed_model(
        pipeline_model(False) if kind == "pp_degree" else Transformer(job_parts())
    )
    return model, fleet.distributed_optimizer(adamw(model.parameters()))


@check(tensor=("mp_degree",), pipeline=("pp_degree",), stage2=("os_g",), stage3=("p_g_os",))
def on_one_rank(kind: str) -> None:
    (model, optimizer), scaler = _job(kind), _scaler()
    data, before = [paddle.to_tensor(x) for x in next(batches())], weights_of(model)
    for overflows in True, False:
        if kind == "pp_degree":
            model.forward_backward_pipeline(data, scaler)
        else:
            scaler.scale(model(*data)).backward()
        if overflows and distributed.get_rank() == 1:
            local_part(next(p.grad for p in model.parameters() if p.grad is not None)._t).fill_(np.inf)
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        assert all(np.array_equal(before[name], x) for name, x in weights_of(model).items()) == overflows
        assert scaler.state_dict()["scale"] == 512


def _train_in_halves(model: Any, optimizer: Any, halves: list[int], float16: bool = True) -> list[float]:
    """Three steps with a scaled loss, on some of the halves of each batch."""
    scaler, losses = _scaler(), []
    for batch in batches(3):
        losses.append(0.0)
        for half in halves:
            with paddle.amp.auto_cast(float16, level="O2" if optimizer._multi_precision else "O1"):
                loss = model(*(paddle.to_tensor(share(x, half, 2)) for x in batch)).astype("float32") / len(
                    halves
                )
            scaler.scale(loss).backward()
            losses[-1] += loss.item()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
    return losses


def _scaled_pipeline(optimizer_of: Callable[[Any], Any], float16: bool) -> str:
    alone = Transformer()
    losses = _train_in_halves(alone, optimizer_of(alone.parameters()), [0, 1], float16)
    wanted = Run(losses, weights_of(alone))
    start(2, pp_degree=2)
    model = fleet.distributed_model(pipeline_model(False))
    optimizer, scaler = (
        fleet.distributed_optimizer(optimizer_of(model.parameters())),
        fleet.distributed_scaler(_scaler()),
    )
    with paddle.amp.auto_cast(float16):
        losses = train_pipeline(model, optimizer, slice(3), scaler)
    return assert_same(Run(losses, whole_weights(model)), wanted)


@check()
def pipeline_in_float16() -> str:
    """Unclipped: a norm that is summed over stages differs in its last bit, and float16's rounding magnifies that."""
    return _scaled_pipeline(lambda held: paddle.optimizer.AdamW(0.02, epsilon=0.01, parameters=held), True)


@check()
def pipeline_clips_after_unscaling() -> str:
    return _scaled_pipeline(adamw, False)


@check(stage2=("os_g",), stage3=("p_g_os",))
def float16_weights(level: str) -> str:
    """The norms stay float32. Weights near 1 are 1e-3 apart in float16, so two of those steps are allowed."""

    def narrowed() -> tuple[Any, Any]:
        model: nn.Layer = Transformer()
        model, optimizer = paddle.amp.decorate(model, adamw(model.parameters()), level="O2")
        if level == "os_g":
            mix_precision_utils.MixPrecisionLayer(model)
            optimizer = mix_precision_utils.MixPrecisionOptimizer(optimizer)
        return model, optimizer

    alone, optimizer = narrowed()
    wanted = Run(_train_in_halves(alone, optimizer, [0, 1]), weights_of(alone))
    model, optimizer, _ = distributed.sharding.group_sharded_parallel(*narrowed(), level)
    losses = _train_in_halves(model, optimizer, [distributed.get_rank()])
    return assert_same(Run(mean_over_ranks(losses), weights_of(model)), wanted, 2e-3)
