"""Static strategies that must leave the losses and weights as they are in one process."""

from functools import cache
from typing import Any

import paddle_compat as paddle
from paddle_compat import static

from .comparison import Run, adamw, assert_same, train_alone, weights_of
from .registry import check
from .static_job import Job
from .transformer import Transformer, batches

F_THEN_B = {"pipeline_configs": {"schedule_mode": "F-then-B", "accumulate_steps": 4}}
RECOMPUTE = {"recompute": True}
MERGE = {"gradient_merge": True, "gradient_merge_configs": {"k_steps": 2}}


def _fusions() -> dict[str, Any]:
    build = static.BuildStrategy()
    build.fuse_gemm_epilogue = build.fuse_all_optimizer_ops = build.fuse_elewise_add_act_ops = True
    return {"build_strategy": build}


@check(
    data=(Job(),),
    unbucketed=(Job(options={"fuse_all_reduce_ops": False}),),
    recompute=(Job(options=RECOMPUTE),),
    sharding=(Job(shards=2),),
    sharding_recompute_tied=(Job(shards=2, options=RECOMPUTE, tied=True),),
    sharding_fused=(Job(shards=2, options=_fusions()),),
    tensor=(Job(parts=2),),
    tensor_recompute_fused=(Job(parts=2, options=RECOMPUTE | _fusions()),),
    pipeline_1f1b=(Job(stages=2),),
    pipeline_f_then_b=(Job(stages=2, options=F_THEN_B),),
    pipeline_recompute_tied=(Job(stages=2, options=RECOMPUTE, tied=True),),
)
def same(job: Job) -> str:
    return assert_same(job.train(), train_alone(tied=job.tied))


@check(
    4,
    data_tensor=(Job(parts=2),),
    data_pipeline=(Job(stages=2),),
    tensor_pipeline=(Job(stages=2, parts=2),),
    data_sharding=(Job(shards=2),),
    sharding_tensor=(Job(shards=2, parts=2),),
    sharding_pipeline_tied=(Job(stages=2, shards=2, tied=True),),
    four_stages=(Job(stages=4),),
)
def combined(job: Job) -> str:
    return same(job)


@cache
def _merged_alone() -> Run:
    """An update after every second batch, with the mean of their gradients."""
    model, losses = Transformer(), []
    optimizer = adamw(model.parameters())
    for step, batch in enumerate(batches(), 1):
        loss = model(*map(paddle.to_tensor, batch))
        (loss / 2).backward()
        losses.append(loss.item())
        if step % 2 == 0:
            optimizer.step()
            optimizer.clear_grad()
    return Run(losses, weights_of(model))


@check(
    data=(Job(options=MERGE),),
    sharding=(Job(shards=2, options={"sharding_configs": {"gradient_merge_acc_step": 2}}),),
    pipeline=(Job(stages=2, options=MERGE),),
)
def gradient_merge(job: Job) -> str:
    return assert_same(job.train(), _merged_alone())
