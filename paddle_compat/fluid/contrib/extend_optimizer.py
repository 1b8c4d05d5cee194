"""Weight decay that is kept apart from the gradient, for any 1.x optimizer."""

from collections.abc import Callable
from typing import Any

import torch

from ..._core.checks import check_type
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._graph.updating import updating
from ...nn.clip import Pairs
from ..optimizer import Optimizer

__all__ = ["extend_with_decoupled_weight_decay"]


def extend_with_decoupled_weight_decay(base_optimizer: Any) -> type:
    """A subclass whose steps first take `weight_decay` of each parameter off it, whatever the learning rate."""
    if not issubclass(base_optimizer, Optimizer):
        raise TypeError(f"base_optimizer must be a class of fluid.optimizer, not {base_optimizer.__name__}.")

    class OptimizerWithDecoupledWeightDecay(base_optimizer):
        def __init__(
            self,
            weight_decay: float | Tensor,
            apply_decay_param_fun: Callable[[str], bool] | None = None,
            **kwargs: Any,
        ) -> None:
            check_type(weight_decay, "weight_decay", (float, Tensor))
            super().__init__(**kwargs)
            self._coeff, self._decays = weight_decay, apply_decay_param_fun or bool

        def apply_gradients(self, params_grads: Pairs) -> list[Any]:
            for param, grad in params_grads:
                if grad is not None and self._decays(param.name):
                    with updating(param, grad), torch.no_grad():
                        write_to(param, param - param * self._coeff)
            return super().apply_gradients(params_grads)

    return OptimizerWithDecoupledWeightDecay
