"""Averages of a parameter over its training steps."""

from typing import Any

from torch import Tensor

from ..._core.op_table import op
from .operands import counted, skipped
from .packs import merged

_STATE = ("sum_1", "sum_2", "sum_3", "num_accumulates", "old_num_accumulates", "num_updates")
#: The running sum moves to a second one this often, which limits its rounding error.
_STEPS_IN_ONE_SUM = 16384


@op(
    "average_accumulates",
    f"param {' '.join(f'in_{s}' for s in _STATE)} -> {' '.join(f'out_{s}=in_{s}' for s in _STATE)}",
    differentiable=False,
)
def average_accumulates(
    param: Tensor,
    newest: Tensor,
    older: Tensor,
    last_window: Tensor,
    count: Tensor,
    last_count: Tensor,
    updates: Tensor,
    *,
    average_window: float = 0.0,
    max_average_window: int = 2**63 - 1,
    min_average_window: int = 10000,
) -> Any:
    if min_average_window > max_average_window:
        raise ValueError(
            f"min_average_window {min_average_window} is over max_average_window {max_average_window}."
        )
    in_window, steps = counted(count), counted(updates)
    newest.add_(param)
    if steps % _STEPS_IN_ONE_SUM == 0:
        older.add_(newest)
        newest.zero_()
    if in_window >= max(min_average_window, min(max_average_window, int(steps * average_window))):
        last_window.copy_(newest + older)
        last_count.copy_(count)
        for x in (newest, older, count):
            x.zero_()
    return newest, older, last_window, count, last_count, updates


@op(
    "lookahead",
    "Param Slow Step SkipUpdate? -> ParamOut=Param SlowOut=Slow StepOut=Step",
    differentiable=False,
)
def lookahead(
    param: Tensor,
    slow: Tensor,
    step: Tensor,
    skip: Tensor | None,
    *,
    alpha: float,
    k: int,
    starts_before_step: bool = False,
) -> Any:
    """Every `k` steps, the parameter and its slow copy become a blend of the two. The copy is taken after step 1."""
    if not skipped(skip):
        steps = counted(step)
        if steps == 1 and not starts_before_step:
            slow.copy_(param)
        if steps % k == 0:
            param.copy_(slow.lerp_(param, alpha))
    return param, slow, step


merged("lookahead")
merged("average_accumulates")
