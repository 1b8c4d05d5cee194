"""What the 1.x optimizers do differently from their successors."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ... import optimizer
from ..._core.checks import check_type
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.program import Program
from ...nn.clip import Pairs
from ...nn.parameters import dygraph_parameters
from ...optimizer.lr import LRScheduler
from ..dygraph.learning_rate_scheduler import LearningRateDecay

__all__ = ["Optimizer"]


class Optimizer(optimizer.Optimizer):
    """The base of the 1.x optimizers. Each also derives from its 2.x counterpart, if it has one."""

    _rate_types = (float, Tensor, LRScheduler)

    def __init__(
        self,
        learning_rate: Any,
        parameter_list: Iterable[Any] | None = None,
        regularization: Any = None,
        grad_clip: Any = None,
        flatten_param_grads: bool = False,
        align_size: int = -1,
        name: str | None = None,
    ) -> None:
        assert learning_rate is not None, "learning_rate must be given."
        optimizer.Optimizer.__init__(self, learning_rate, parameter_list, regularization, grad_clip, name)

    def _finds_parameters(self) -> bool:
        return not state.level.fluid_optimizer_needs_parameters

    def _parameters(self) -> list[Any]:
        unlisted = self._param_groups is None and not state.static
        return dygraph_parameters() if unlisted else super()._parameters()

    def _follows_steps(self) -> bool:
        return isinstance(self._learning_rate, LearningRateDecay)

    def get_lr(self) -> float:
        return self._learning_rate.get_lr() if self._follows_steps() else super().get_lr()

    def _rate_for_step(self) -> float:
        """A 1.x schedule moves on when it is called."""
        return float(self._learning_rate()) if self._follows_steps() else super()._rate_for_step()

    def current_step_lr(self) -> float:
        """The rate of the last update, or of the first if there has been none."""
        return float(
            self._rate_held if self._follows_steps() and self._rate_held is not None else self.get_lr()
        )

    def state_dict(self) -> dict[str, Any]:
        steps = getattr(self._learning_rate, "step_num", None)
        return super().state_dict() | (
            {} if steps is None else {"global_step": Tensor(np.array([steps], "int32"), name="global_step")}
        )

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        saved = dict(state_dict)
        if "global_step" in saved:  # The first releases saved nothing else of a schedule.
            saved.setdefault("LR_Scheduler", {"step_num": np.asarray(saved["global_step"]).item()})
            del saved["global_step"]
        super().set_state_dict(saved)

    def set_lr(self, value: Any) -> None:
        check_type(value, "value", (float, Tensor))
        super().set_lr(float(value))

    def backward(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Sequence[Any] | None = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> Pairs:
        if not (state.static or state.level.minimize_takes_parameters) and self._param_groups is not None:
            parameter_list = None
        return super().backward(loss, startup_program, parameter_list, no_grad_set, callbacks)

    def minimize(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Sequence[Any] | None = None,
        no_grad_set: Any = None,
        grad_clip: Any = None,
    ) -> tuple[list[Any], Pairs]:
        """Until 1.7, dygraph programs gave their clipping here."""
        if grad_clip is None or state.static:
            return super().minimize(loss, startup_program, parameter_list, no_grad_set)
        pairs = grad_clip(self.backward(loss, startup_program, parameter_list, no_grad_set))
        return self.apply_optimize(loss, startup_program, pairs), pairs

    def _create_global_learning_rate(self) -> None:
        if state.static and self._follows_steps():
            raise TypeError(
                "A fluid.dygraph schedule can't be used in a static program. Use one of fluid.layers."
            )
        super()._create_global_learning_rate()

    def set_dict(self, state_dict: Any) -> None:
        self.set_state_dict(state_dict)

    def _schedule_key(self) -> str:
        return self._name or type(self).__name__

    def load(self, stat_dict: Mapping[str, Any]) -> None:
        """Takes the second result of `fluid.dygraph.load_persistables`."""
        if self._follows_steps():
            self._learning_rate.step_num = stat_dict[self._schedule_key()]["step_num"]
