"""Tracer: Paddle's handle on dygraph mode, with which programs run an op by its slots."""

from collections.abc import Mapping
from typing import Any

import torch

from .._core import unique_name
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.by_slots import run_into
from ..nn.parameters import dygraph_parameters


class Tracer:
    @property
    def _has_grad(self) -> bool:
        return torch.is_grad_enabled()

    @_has_grad.setter
    def _has_grad(self, enabled: bool) -> None:
        torch.set_grad_enabled(enabled)

    @property
    def _train_mode(self) -> bool:
        return state.training

    @_train_mode.setter
    def _train_mode(self, training: bool) -> None:
        state.training = training

    def train_mode(self) -> None:
        state.training = True

    def eval_mode(self) -> None:
        state.training = False

    def trace_op(
        self,
        type: str,
        inputs: Mapping[str, Any] | None,
        outputs: Mapping[str, Any] | None,
        attrs: Mapping[str, Any] | None,
        stop_gradient: bool = False,
    ) -> None:
        """Run an op, and put its results in the tensors that `outputs` holds."""
        with torch.set_grad_enabled(torch.is_grad_enabled() and not stop_gradient):
            run_into(type, inputs or {}, outputs or {}, attrs or {})

    def all_parameters(self) -> list[Tensor]:
        return dygraph_parameters()

    def _get_program_desc_tracer(self) -> Any:
        from .dygraph.desc_tracing import DESC_TRACER

        return DESC_TRACER

    def _clear_ops(self) -> None:
        """Frees the recorded graph, which torch does when its last tensor goes."""

    def _generate_unique_name(self, key: str = "dygraph_tmp") -> str:
        return unique_name.generate(key)


TRACER = Tracer()
