"""Learning-rate decay as ops of the program. In dygraph mode each function gives the matching schedule."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch

from ..._core.checks import check_type
from ..._core.dtype import VarType
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.program import default_main_program
from ..._graph.storage import new_state
from ..._ops import ops
from ..dygraph import learning_rate_scheduler as schedules

__all__ = [
    "autoincreased_step_counter",
    "cosine_decay",
    "exponential_decay",
    "inverse_time_decay",
    "linear_lr_warmup",
    "natural_exp_decay",
    "noam_decay",
    "piecewise_decay",
    "polynomial_decay",
]

_COUNTER = "@LR_DECAY_COUNTER@"


def _variable(x: Any) -> Tensor:
    """Formulas are computed in float64, where every step count is exact."""
    if not isinstance(x, Tensor):
        return ops.fill_constant(shape=[1], value=float(x), dtype=VarType.FP64)
    return x if x.dtype is VarType.FP64 else ops.cast(x, out_dtype=VarType.FP64)


def _if_less(x: Tensor, limit: Any, then: Any, otherwise: Any) -> Tensor:
    return ops.where(ops.less_than(x, _variable(limit)), _variable(then), _variable(otherwise))


_VARIABLES = SimpleNamespace(
    number=_variable,
    floor=lambda x: ops.floor(x),
    ceil=lambda x: ops.ceil(x),
    exp=lambda x: ops.exp(x),
    cos=lambda x: ops.cos(x),
    min=lambda x, y: ops.elementwise_min(x, _variable(y)),
    max=lambda x, y: ops.elementwise_max(x, _variable(y)),
    if_less=_if_less,
)


def autoincreased_step_counter(counter_name: str | None = None, begin: int = 1, step: int = 1) -> Tensor:
    """An int64 variable that grows by `step` at the start of each run. It is `begin` in the first, if `step` is 1."""
    name, block = counter_name or "@STEP_COUNTER@", default_main_program().global_block()
    if not block.has_var(name):
        counter = new_state(name, [1], "int64", begin - 1)
        block._prepend_op("increment", {"X": counter}, {"Out": counter}, {"step": float(step)})
    return block.var(name)


def _decay_step_counter(begin: int = 0) -> Tensor:
    return ops.cast(autoincreased_step_counter(_COUNTER, begin), out_dtype=VarType.FP32)


def _recorded(formula: Callable[..., Tensor], begin: int = 0, dtype: VarType = VarType.FP32) -> Tensor:
    with default_main_program()._lr_schedule_guard(), torch.no_grad():
        rate = formula(_variable(autoincreased_step_counter(_COUNTER, begin)), _VARIABLES)
        return ops.cast(_variable(rate), out_dtype=dtype)


def _in_this_mode(schedule: Any) -> Any:
    def formula(step: Tensor, f: Any) -> Tensor:
        if isinstance(getattr(schedule, "learning_rate", None), Tensor):
            schedule.learning_rate = _variable(schedule.learning_rate)
        return schedule._formula(step, f)

    return _recorded(formula, schedule.step_num) if state.static else schedule


def noam_decay(d_model: int, warmup_steps: int, learning_rate: Any = 1.0) -> Any:
    return _in_this_mode(schedules.NoamDecay(d_model, warmup_steps, learning_rate=learning_rate))


def exponential_decay(
    learning_rate: Any, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    return _in_this_mode(schedules.ExponentialDecay(learning_rate, decay_steps, decay_rate, staircase))


def natural_exp_decay(
    learning_rate: Any, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    return _in_this_mode(schedules.NaturalExpDecay(learning_rate, decay_steps, decay_rate, staircase))


def inverse_time_decay(
    learning_rate: Any, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    return _in_this_mode(schedules.InverseTimeDecay(learning_rate, decay_steps, decay_rate, staircase))


def polynomial_decay(
    learning_rate: Any,
    decay_steps: int,
    end_learning_rate: float = 0.0001,
    power: float = 1.0,
    cycle: bool = False,
) -> Any:
    return _in_this_mode(
        schedules.PolynomialDecay(learning_rate, decay_steps, end_learning_rate, power, cycle)
    )


def piecewise_decay(boundaries: Sequence[int], values: Sequence[float]) -> Any:
    if len(values) != len(boundaries) + 1:
        raise ValueError("There must be one more value than there are boundaries.")
    return _in_this_mode(schedules.PiecewiseDecay(boundaries, values, 0))


def cosine_decay(learning_rate: Any, step_each_epoch: int, epochs: int) -> Any:
    check_type(learning_rate, "learning_rate", (float, Tensor))
    return _in_this_mode(schedules.CosineDecay(learning_rate, step_each_epoch, epochs))


def linear_lr_warmup(learning_rate: Any, warmup_steps: int, start_lr: float, end_lr: float) -> Any:
    if not state.static:
        return schedules.LinearLrWarmup(learning_rate, warmup_steps, start_lr, end_lr)

    def formula(step: Tensor, f: Any) -> Tensor:
        rising = start_lr + float(end_lr - start_lr) * (step / float(warmup_steps))
        return f.if_less(step, warmup_steps, rising, learning_rate)

    return _recorded(formula, dtype=getattr(learning_rate, "dtype", VarType.FP32))
