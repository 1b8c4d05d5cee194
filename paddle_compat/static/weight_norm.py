"""Weight normalization for static programs."""

from collections.abc import Callable, Sequence
from typing import Any

from .. import tensor
from .._core.state import state
from .._core.tensor import Tensor
from ..nn.initializer import Initializer
from ..nn.parameters import ParamAttr

__all__ = ["WeightNormParamAttr"]


def _norm(v: Tensor, dim: int | None) -> Tensor:
    axes = [axis for axis in range(v.ndim) if dim is None or axis != dim % v.ndim]
    return tensor.sqrt(tensor.sum(v * v, axes, keepdim=True)) if axes else tensor.abs(v)


class _NormOf(Initializer):
    def __init__(self, direction: Tensor, dim: int | None) -> None:
        self._direction, self._dim = direction, dim

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        return _norm(self._direction, self._dim)


class WeightNormParamAttr(ParamAttr):
    """The weight is `g * v / |v|`, with the norm over every axis but `dim`. It starts equal to `v`."""

    #: The weights that have been made so.
    params_with_weight_norm: list[Tensor] = []

    def __init__(
        self,
        dim: int | None = None,
        name: str | None = None,
        initializer: Any = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = False,
        need_clip: bool = True,
    ) -> None:
        super().__init__(
            name, initializer, learning_rate, regularizer, trainable, do_model_average, need_clip
        )
        self.dim = dim

    def _weight(self, name: str, shape: list[int], initializer: Any, make: Callable[..., Any]) -> Tensor:
        if not state.static or state.tracing:
            raise NotImplementedError(
                "WeightNormParamAttr needs static mode. Use paddle.nn.utils.weight_norm."
            )
        v = make(f"{name}_v", shape, initializer)
        kept = None if self.dim is None else self.dim % len(shape)
        g = make(
            f"{name}_g", [n if axis == kept else 1 for axis, n in enumerate(shape)], _NormOf(v, self.dim)
        )
        self.params_with_weight_norm.append(v * (g / _norm(v, self.dim)))
        return self.params_with_weight_norm[-1]
