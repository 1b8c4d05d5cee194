"""Learning-rate schedules that are ops."""

from typing import Any

from torch import Tensor

from ..._core.op_table import op
from .operands import counted


@op(
    "pow2_decay_with_linear_warmup",
    "LearningRate Step -> LearningRateOut=LearningRate StepOut=Step",
    differentiable=False,
)
def pow2_decay_with_linear_warmup(
    rate: Tensor, step: Tensor, *, warmup_steps: int, total_steps: int, base_lr: float, end_lr: float
) -> Any:
    now = counted(step)
    if now <= warmup_steps:
        return rate.fill_(base_lr * now / warmup_steps), step
    left = max(total_steps - now, 0) / max(total_steps - warmup_steps, 1)
    return rate.fill_((base_lr - end_lr) * left**2 + end_lr), step
