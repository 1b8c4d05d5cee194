"""Averages of the parameters over training: ModelAverage, ExponentialMovingAverage and LookAhead."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from .._core import unique_name
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.program import Program, default_main_program, program_guard
from .._graph.storage import new_state, write_to
from .._graph.updating import updating
from .._ops import ops
from ..nn.clip import Pairs
from .base import Accumulator, Optimizer, gradients_of


class Swappable:
    """Lets averages stand in for the parameters for a while, as in an evaluation."""

    _averaged: list[Any]

    def _average(self, param: Tensor) -> Tensor:
        raise NotImplementedError

    def _build_programs(self) -> None:
        self.apply_program, self.restore_program = Program(), Program()
        for param in self._averaged:
            fields = {"shape": param.shape, "dtype": param.dtype, "persistable": True}
            fields["name"] = unique_name.generate(f"{param.name}_before_average")
            with program_guard(self.apply_program), torch.no_grad():
                backup = write_to(self.apply_program.global_block().create_var(**fields), ops.assign(param))
                write_to(param, self._average(param))
            with program_guard(self.restore_program), torch.no_grad():
                write_to(param, ops.assign(backup))

    @staticmethod
    def _run(executor: Any, program: Program) -> None:
        if executor is None:
            raise RuntimeError("An executor is needed in static mode.")
        executor.run(program)

    @contextmanager
    def apply(self, executor: Any = None, need_restore: bool = True) -> Iterator[None]:
        """Inside the block, the parameters hold their averages."""
        if state.static:
            self._run(executor, self.apply_program)
        else:
            with torch.no_grad():
                self._backups = [ops.assign(param) for param in self._averaged]
                for param in self._averaged:
                    write_to(param, self._average(param))
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Any = None) -> None:
        """Put back the values that `apply` replaced."""
        if state.static:
            return self._run(executor, self.restore_program)
        with torch.no_grad():
            for param, backup in zip(self._averaged, self._backups):
                write_to(param, ops.assign(backup))


class ModelAverage(Swappable, Optimizer):
    """The mean over a window of steps, which grows with the run between the two limits."""

    type = "average_accumulates"

    def __init__(
        self,
        average_window_rate: float,
        parameters: Iterable[Any] | None = None,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        name: str | None = None,
    ) -> None:
        super().__init__(0.0, parameters, name=name)
        self.average_window = average_window_rate
        self.min_average_window, self.max_average_window = min_average_window, max_average_window
        self._averaged = self._parameters()
        if parameters is None:
            self._averaged = default_main_program().global_block().all_parameters()
        self._create_accumulators(None, self._averaged)
        if state.static:
            self._accumulate(self._averaged)
            self._build_programs()

    def _new_slots(self, owner: Tensor) -> dict[str, Tensor]:
        sums = {f"in_{name}": self._add_accumulator(name, owner) for name in ("sum_1", "sum_2", "sum_3")}
        counts = ("num_accumulates", "old_num_accumulates", "num_updates")
        return sums | {
            f"in_{name}": self._add_accumulator(
                name, owner, "int64", shape=[1], device=None if state.static else "cpu"
            )
            for name in counts
        }

    def _attrs(self) -> dict[str, Any]:
        names = ("average_window", "min_average_window", "max_average_window")
        return {name: getattr(self, name) for name in names}

    def _inputs(self, pairs: Pairs) -> dict[str, list[Any]]:
        inputs = super()._inputs(pairs)
        return inputs | {"param": inputs["Param"]}

    def _create_param_lr(self, param_and_grad: Sequence[Any]) -> Any:
        return None

    def _accumulate(self, params: Sequence[Any]) -> None:
        with torch.no_grad():
            self._update_all(default_main_program().current_block(), [(param, None) for param in params])

    def _average(self, param: Tensor) -> Tensor:
        """A parameter with no steps yet stays as it is."""
        *sums, count, old_count, _ = self._slots[param.name].values()
        steps = ops.cast(count + old_count, out_dtype=param.dtype)
        unseen = 1 - ops.sign(steps)
        return ops.reshape2((ops.sum(sums) + param * unseen) / (steps + unseen), shape=param.shape)

    def step(self, closure: Any = None) -> None:
        self._accumulate([param for param, _ in gradients_of(self._averaged)])

    def minimize(self, loss: Any, *args: Any, **kwargs: Any) -> Any:
        """In dygraph mode, `step`. A static program has had its ops since this object was made."""
        if not state.static:
            self.step()


class ExponentialMovingAverage(Swappable):
    """A bias-corrected moving average of a static program's parameters. `update` adds the ops that keep it."""

    def __init__(
        self, decay: float = 0.999, thres_steps: Tensor | None = None, name: str | None = None
    ) -> None:
        if not state.static:
            raise RuntimeError("In dygraph, don't support ExponentialMovingAverage.")
        program = default_main_program()
        self._decay_var = new_state("scheduled_ema_decay_rate", [1], "float32", decay)
        self._steps = new_state("@EMA_STEP_COUNTER@", [1], "int64")
        if thres_steps is not None:
            with program._lr_schedule_guard(), torch.no_grad():
                steps = ops.reshape2(thres_steps, shape=[1])
                ramp = (steps + 1.0) / (steps + 10.0)
                limit = ops.fill_constant(shape=[1], value=decay, dtype="float32")
                write_to(self._decay_var, ops.where(ramp < decay, ops.cast(ramp, out_dtype="float32"), limit))
        self._averaged = [
            p for p in program.global_block().all_parameters() if p.do_model_average is not False
        ]
        self._ema_vars = {
            p.name: new_state(unique_name.generate(f"{name or ''}{p.name}_ema"), p.shape, p.dtype)
            for p in self._averaged
        }
        self._build_programs()

    def _average(self, param: Tensor) -> Tensor:
        steps = ops.cast(self._steps, out_dtype="float32")
        weight = 1 - ops.elementwise_pow(self._decay_var, steps) * ops.sign(steps)
        average = self._ema_vars[param.name] / ops.cast(weight, out_dtype=param.dtype)
        return ops.reshape2(average, shape=param.shape)

    @torch.no_grad()
    def update(self) -> None:
        with updating():
            write_to(self._steps, self._steps + 1)
        for param in self._averaged:
            with updating(param, None):
                average, decay = self._ema_vars[param.name], ops.cast(self._decay_var, out_dtype=param.dtype)
                write_to(average, ops.reshape2(average * decay + param * (1 - decay), shape=param.shape))


class LookAhead(Optimizer):
    """Every `k` steps of the inner optimizer, pulls the parameters back toward a slow copy of them."""

    type = "lookahead"

    def __init__(self, inner_optimizer: Any, alpha: float = 0.5, k: int = 5, name: str | None = None) -> None:
        assert inner_optimizer is not None, "inner_optimizer must be given."
        assert 0 <= alpha <= 1, f"alpha must be in [0, 1], not {alpha}."
        assert isinstance(k, int) and k > 0, f"k must be a positive int, not {k!r}."
        super().__init__(float(alpha), inner_optimizer._parameters(), name=name)
        self.inner_optimizer, self.alpha, self.k = inner_optimizer, alpha, k

    def _set_auxiliary_var(self, key: str, val: Any) -> None:
        super()._set_auxiliary_var(key, val)
        self.inner_optimizer._set_auxiliary_var(key, val)

    def _state(self) -> dict[str, Accumulator]:
        return {"Slow": Accumulator("slow"), "Step": Accumulator("lookahead_step", scalar=True)}

    def _attrs(self) -> dict[str, Any]:
        return {"alpha": self.alpha, "k": self.k}

    def _create_param_lr(self, param_and_grad: Sequence[Any]) -> Any:
        return None

    def _create_global_learning_rate(self) -> None:
        """The rate is the inner optimizer's."""

    def get_lr(self) -> float:
        return self.inner_optimizer.get_lr()

    def apply_gradients(self, params_grads: Pairs) -> list[Any]:  # type: ignore[override]
        made = self.inner_optimizer.apply_gradients(params_grads)
        with torch.no_grad():
            self._create_optimization_pass(params_grads)
        return made
