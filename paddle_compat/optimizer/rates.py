"""An optimizer's learning rate: a number or a schedule, and the tensors that hold it for the update ops."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch

from .._core import unique_name
from .._core.checks import check_type
from .._core.dtype import TO_TORCH, VarType, as_dtype
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._graph.program import Program, default_main_program
from .._graph.storage import new_state
from .._ops import ops
from .lr import LRScheduler


def _follow(program: Program, variable: Tensor, schedule: LRScheduler) -> None:
    """Have every run of the program start by setting the variable to the schedule's current rate."""
    name, shape, dtype = variable.name, variable.shape, TO_TORCH[variable.dtype]

    def set_rate(scope: Any) -> None:
        scope.store(name, torch.full(shape, float(schedule()), dtype=dtype))

    program._before_run.append(set_rate)
    vars(program).update(lr_scheduler=schedule, lr_sheduler=schedule, lr_var=variable)
    schedule._var_name = name


class Rates:
    """The part of an optimizer that knows the learning rate."""

    _rate_types: tuple[type, ...] = (float, LRScheduler)
    _dtype: VarType | None = None

    def __init__(self, learning_rate: Any) -> None:
        check_type(learning_rate, "learning_rate", self._rate_types)
        self._learning_rate = learning_rate
        self._learning_rate_map: WeakKeyDictionary[Program, Tensor] = WeakKeyDictionary()
        if isinstance(learning_rate, Tensor) and learning_rate._is_variable:
            self._learning_rate_map[default_main_program()] = learning_rate
        #: In dygraph mode: this step's rate, by each parameter's multiplier.
        self._rates: dict[float, Tensor] = {}
        self._rate_held: float | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_learning_rate_map"}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields, _learning_rate_map=WeakKeyDictionary())

    def get_lr(self) -> float:
        rate = self._learning_rate
        return rate() if isinstance(rate, LRScheduler) else rate

    def set_lr(self, value: float) -> None:
        check_type(value, "value", (int, float))
        if isinstance(self._learning_rate, LRScheduler):
            raise RuntimeError("set_lr can't be used with a schedule, which would overwrite the rate.")
        assert not state.static, "set_lr works in dygraph mode only. Give a static program a schedule."
        self._learning_rate, self._rate_held, self._rates = float(value), None, {}

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        check_type(scheduler, "scheduler", LRScheduler)
        self._learning_rate = scheduler

    def _rate_dtype(self) -> VarType:
        return VarType.FP64 if as_dtype(self._dtype) is VarType.FP64 else VarType.FP32

    def _rate_for_step(self) -> float:
        """As in Paddle, a number is read once. Only `set_lr` changes it after the first step."""
        if type(self._learning_rate) is float and self._rate_held is not None:
            return self._rate_held
        return float(self.get_lr())

    def _create_global_learning_rate(self) -> None:
        rate = self._learning_rate
        if not state.static:
            if (now := self._rate_for_step()) != self._rate_held:
                self._rate_held, self._rates = now, {}
            return
        program = default_main_program()
        if program in self._learning_rate_map:
            return
        if not isinstance(rate, Tensor):
            shape = [] if state.level.zero_dim else [1]
            name = unique_name.generate("learning_rate")
            rate = new_state(name, shape, self._rate_dtype(), float(self.get_lr()))
            if isinstance(self._learning_rate, LRScheduler):
                _follow(program, rate, self._learning_rate)
        self._learning_rate_map[program] = rate

    def _scaled_rate(self, factor: float) -> Tensor:
        if factor not in self._rates:  # On the host, where the update ops read it.
            now = self.get_lr() if self._rate_held is None else self._rate_held
            shape = [] if state.level.zero_dim else [1]
            self._rates[factor] = wrap(torch.full(shape, now * factor, dtype=TO_TORCH[self._rate_dtype()]))
        return self._rates[factor]

    def _global_learning_rate(self, program: Program | None = None) -> Any:
        if state.static or program is not None:
            return self._learning_rate_map.get(program or default_main_program())
        return self._scaled_rate(1.0)

    def _create_param_lr(self, param_and_grad: Sequence[Any]) -> Tensor:
        attr = getattr(param_and_grad[0], "optimize_attr", None)
        factor = attr.get("learning_rate", 1.0) if attr else 1.0
        if factor in self._rates and not state.static:
            return self._rates[factor]
        if isinstance(factor, Tensor):
            return factor
        if not state.static:
            return self._scaled_rate(factor)
        rate = self._global_learning_rate()
        return rate if factor == 1 else ops.scale(rate, scale=float(factor))
