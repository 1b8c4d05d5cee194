"""What the 1.x optimizers do differently from their successors."""

from collections.abc import Iterable, Sequence
from typing import Any

from ... import optimizer
from ..._core.checks import check_type
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.program import Program
from ...nn.clip import Pairs
from ...optimizer.lr import LRScheduler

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

    def _rate_for_step(self) -> float:
        """A 1.x schedule moves on by itself at each update."""
        advance = getattr(self._learning_rate, "_rate_for_step", None)
        return float(advance()) if advance else super()._rate_for_step()

    def current_step_lr(self) -> float:
        return float(
            self.get_lr() if self._rate_held is None or not self._follows_steps() else self._rate_held
        )

    def _follows_steps(self) -> bool:
        return hasattr(self._learning_rate, "_rate_for_step")

    def set_lr(self, value: Any) -> None:
        check_type(value, "value", (float, Tensor))
        super().set_lr(float(value))

    def backward(  # type: ignore[override]
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Sequence[Any] | None = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> Pairs:
        return super().backward(loss, startup_program, parameter_list, no_grad_set, callbacks)

    def minimize(  # type: ignore[override]
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Sequence[Any] | None = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Any], Pairs]:
        return super().minimize(loss, startup_program, parameter_list, no_grad_set)

    def _create_global_learning_rate(self) -> None:
        if state.static and self._follows_steps():
            raise TypeError(
                "A fluid.dygraph schedule can't be used in a static program. Use one of fluid.layers."
            )
        super()._create_global_learning_rate()

    def set_dict(self, state_dict: Any) -> None:
        self.set_state_dict(state_dict)
