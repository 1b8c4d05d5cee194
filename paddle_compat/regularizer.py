"""Weight decay that is added to the gradient."""

from typing import Any

from ._core.tensor import Tensor
from ._ops import ops

__all__ = ["L1Decay", "L2Decay", "WeightDecayRegularizer"]


class WeightDecayRegularizer:
    def __call__(self, param: Tensor, grad: Tensor, block: Any = None) -> Tensor:
        """The term to add to the parameter's gradient."""
        raise NotImplementedError


class _ScaledDecay(WeightDecayRegularizer):
    def __init__(self, coeff: float = 0.0) -> None:
        if coeff is None:
            raise ValueError("coeff must be a number, not None.")
        self._coeff = coeff

    @property
    def _regularization_coeff(self) -> float:
        return self._coeff

    def __str__(self) -> str:
        return f"{type(self).__name__}, coeff={self._coeff:f}"


class L1Decay(_ScaledDecay):
    """Adds `coeff * sign(param)`."""

    def __call__(self, param: Tensor, grad: Tensor, block: Any = None) -> Tensor:
        return ops.scale(ops.sign(param), scale=self._coeff)


class L2Decay(_ScaledDecay):
    """Adds `coeff * param`."""

    def __call__(self, param: Tensor, grad: Tensor, block: Any = None) -> Tensor:
        return ops.scale(param, scale=self._coeff)
