"""Scores that add up inside the program, over the runs since their `reset`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import unique_name
from .._core.tensor import Tensor
from .._executor.executor import Executor
from .._graph.program import Program, default_main_program, program_guard
from .._graph.storage import new_state
from . import layers
from .io.saving import _clone_var_in_block_
from .metrics import DetectionMAP

__all__ = ["ChunkEvaluator", "DetectionMAP", "EditDistance"]


class Evaluator:
    """`states` are the running totals, and `metrics` the scores of one batch."""

    def __init__(self, name: str, **kwargs: Any) -> None:
        if default_main_program().current_block().idx:
            raise ValueError("An evaluator can't be made inside a branch or a loop.")
        self._name = name
        self.states: list[Tensor] = []
        self.metrics: list[Tensor] = []

    def _create_state(self, suffix: str, dtype: Any, shape: Sequence[int]) -> Tensor:
        self.states.append(new_state(f"{unique_name.generate(self._name)}_{suffix}", shape, dtype))
        return self.states[-1]

    def _add_up(self, suffix: str, amount: Tensor) -> Tensor:
        total = self._create_state(suffix, amount.dtype, [1])
        return layers.sums([total, amount], out=total)

    def _totals(self, executor: Executor, program: Program | None) -> list[NDArray[Any]]:
        program = program or Program()
        wanted = [_clone_var_in_block_(program.global_block(), total) for total in self.states]
        return executor.run(program, fetch_list=wanted)

    def reset(self, executor: Executor, reset_program: Program | None = None) -> None:
        program = reset_program or Program()
        with program_guard(program):
            for total in self.states:
                target = _clone_var_in_block_(program.global_block(), total)
                layers.fill_constant(total.shape, total.dtype, 0.0, out=target)
        executor.run(program)

    def eval(self, executor: Executor, eval_program: Program | None = None) -> tuple[NDArray[Any], ...]:
        raise NotImplementedError(f"{type(self).__name__} must define eval.")


class ChunkEvaluator(Evaluator):
    def __init__(
        self,
        input: Tensor,
        label: Tensor,
        chunk_scheme: str,
        num_chunk_types: int,
        excluded_chunk_types: Sequence[int] | None = None,
    ) -> None:
        super().__init__("chunk_eval")
        *self.metrics, found, true, correct = layers.chunk_eval(
            input, label, chunk_scheme, num_chunk_types, excluded_chunk_types
        )
        self.num_infer_chunks = self._add_up("num_infer_chunks", found)
        self.num_label_chunks = self._add_up("num_label_chunks", true)
        self.num_correct_chunks = self._add_up("num_correct_chunks", correct)

    def eval(self, executor: Executor, eval_program: Program | None = None) -> tuple[NDArray[Any], ...]:
        """Precision, recall and F1."""
        found, true, correct = (total.item() for total in self._totals(executor, eval_program))
        counts = found, true, (found + true) / 2
        return tuple(np.array([correct / count if count else 0], "float32") for count in counts)


class EditDistance(Evaluator):
    def __init__(
        self, input: Tensor, label: Tensor, ignored_tokens: Sequence[int] | None = None, **kwargs: Any
    ) -> None:
        super().__init__("edit_distance", **kwargs)
        distances, count = layers.edit_distance(input, label, ignored_tokens=ignored_tokens)
        wrong = layers.reduce_sum(layers.cast(distances > 0, "int64"))
        self.metrics = [layers.reduce_sum(distances), wrong]
        self.total_distance = self._add_up("total_distance", self.metrics[0])
        self.seq_num = self._add_up("seq_num", count)
        self.instance_error = self._add_up("instance_error", wrong)

    def eval(self, executor: Executor, eval_program: Program | None = None) -> tuple[NDArray[Any], ...]:
        """The mean distance, and the share of sequences with an error."""
        distance, count, wrong = (total.astype("float32") for total in self._totals(executor, eval_program))
        return distance / count, wrong / count
