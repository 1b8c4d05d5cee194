"""Optimizers that wrap another, and rewrite its static program."""

from collections.abc import Callable, Sequence
from typing import Any

from .._core import unique_name
from .._core.checks import check_type
from .._core.dtype import VarType
from .._core.state import state
from .._graph.passes.recompute import recompute
from .._graph.program import Program, default_main_program, program_guard
from .._graph.storage import new_state
from .._graph.sub_blocks import conditional_block
from .._graph.variable import GRAD, Variable
from .._ops import ops
from ..nn.clip import Pairs

__all__ = ["GradientMergeOptimizer", "RecomputeOptimizer"]


def require_static(name: str) -> None:
    if not state.static:
        raise RuntimeError(f"In dygraph, don't support {name}.")


class Wrapper:
    """Does what the inner optimizer does. A subclass changes `backward` or `apply_gradients`."""

    def __init__(self, optimizer: Any) -> None:
        require_static(type(self).__name__)
        self._optimizer = optimizer

    def __getattr__(self, name: str) -> Any:
        if name == "_optimizer":
            raise AttributeError(name)
        return getattr(self._optimizer, name)

    def backward(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Sequence[Any] | None = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> Pairs:
        return self._optimizer.backward(loss, startup_program, parameter_list, no_grad_set, callbacks)

    def apply_gradients(self, params_grads: Pairs) -> list[Any]:
        return self._optimizer.apply_gradients(params_grads)

    def apply_optimize(self, loss: Any, startup_program: Program | None, params_grads: Pairs) -> list[Any]:
        with program_guard(loss.block.program, startup_program):
            return self.apply_gradients(params_grads)

    def minimize(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Sequence[Any] | None = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Any], Pairs]:
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs


class RecomputeOptimizer(Wrapper):
    """Keeps only the checkpoints of the forward pass, and computes the rest again for the backward pass."""

    _checkpoints: list[Any] | None = None

    def _set_checkpoints(self, checkpoints: list[Any]) -> None:
        check_type(checkpoints, "checkpoints", list)
        for checkpoint in checkpoints:
            check_type(checkpoint, "Each checkpoint", (Variable, str))
        self._checkpoints = checkpoints

    def load(self, state_dict: Any) -> None:
        raise NotImplementedError("load function is not supported by Recompute Optimizer for now")

    def backward(self, loss: Any, *args: Any, **kwargs: Any) -> Pairs:
        assert self._checkpoints is not None, "Call _set_checkpoints first."
        pairs = super().backward(loss, *args, **kwargs)
        recompute(loss.block, self._checkpoints)
        return pairs


class GradientMergeOptimizer(Wrapper):
    """Adds up the gradients of `k_steps` runs, and updates with their mean or sum in the last."""

    #: Applied to the merged gradients before each update, so that replicas communicate only then.
    reduce: Callable[[Pairs], Pairs] | None = None

    def __init__(self, inner_optimizer: Any, k_steps: int = 1, avg: bool = True) -> None:
        super().__init__(inner_optimizer)
        assert inner_optimizer is not None, "inner_optimizer must be given."
        assert isinstance(k_steps, int) and k_steps > 0, f"k_steps must be a positive int, not {k_steps!r}."
        self.inner_optimizer, self.k_steps, self.avg = inner_optimizer, k_steps, avg

    def _is_due(self) -> Any:
        step, period, zero = (
            new_state(unique_name.generate(f"gradient_merge_{name}"), [1], VarType.INT32, first)
            for name, first in (("step", 0), ("k", self.k_steps), ("zero", 0))
        )
        block = default_main_program().current_block()
        block.append_op("increment", {"X": step}, {"Out": step})
        block.append_op("elementwise_mod", {"X": step, "Y": period}, {"Out": step})
        return ops.equal(step, zero)

    def apply_gradients(self, params_grads: Pairs) -> list[Any]:
        program = default_main_program()
        merged: list[Any] = []
        with program._optimized_guard():
            is_due, outer = self._is_due(), program.current_block()
            for param, grad in (pair for pair in params_grads if pair[1] is not None):
                total = new_state(f"{param.name}{GRAD}@GradientMerge", param.shape, grad.dtype)
                if grad.type is VarType.SELECTED_ROWS:
                    outer.append_op("sum", {"X": [total, grad]}, {"Out": total})
                else:
                    outer.append_op("elementwise_add", {"X": total, "Y": grad}, {"Out": total})
                merged.append((param, total))
            with conditional_block([is_due]) as block:
                for _, total in merged if self.avg else ():
                    block.append_op("scale", {"X": total}, {"Out": total}, {"scale": 1 / self.k_steps})
                updates = super().apply_gradients(merged if self.reduce is None else self.reduce(merged))
                for _, total in merged:
                    attrs = {"shape": list(total.shape), "dtype": total.dtype, "value": 0.0}
                    block.append_op("fill_constant", {}, {"Out": total}, attrs)
        return updates
