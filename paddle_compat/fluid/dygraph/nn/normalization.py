"""The normalization layers of 1.x dygraph."""

import math
from collections.abc import Sequence
from typing import Any

from ...._core.checks import check_choice
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn import BatchNorm, Layer, SpectralNorm
from ....nn.initializer import Constant
from ....nn.named_activation import activate
from ...layers._families import FLOATS, expect
from ...legacy import legacy

__all__ = ["BatchNorm", "GroupNorm", "InstanceNorm", "LayerNorm", "SpectralNorm"]


def _scale_and_shift(layer: Layer, size: int, param_attr: Any, bias_attr: Any) -> tuple[Any, Any]:
    layer._param_attr, layer._bias_attr = param_attr, bias_attr
    scale = layer.create_parameter([size], param_attr, layer._dtype, False, Constant(1.0))
    return scale, layer.create_parameter([size], bias_attr, layer._dtype, is_bias=True)


class LayerNorm(Layer):
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        scale: bool = True,
        shift: bool = True,
        epsilon: float = 1e-05,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        shape = list(normalized_shape) if isinstance(normalized_shape, Sequence) else [normalized_shape]
        self._normalized_shape, self._epsilon, self._act = shape, epsilon, act
        self._scale, self._shift = scale, shift
        attrs = param_attr if scale else False, bias_attr if shift else False
        self.weight, self.bias = _scale_and_shift(self, math.prod(shape), *attrs)

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        expect(FLOATS, input=input)
        axis = input.ndim - len(self._normalized_shape)
        if axis < 0 or list(input.shape[axis:]) != self._normalized_shape:
            raise ValueError(
                f"The input's shape must end in {self._normalized_shape}, but is {list(input.shape)}."
            )
        out = ops.layer_norm(input, self.weight, self.bias, epsilon=self._epsilon, begin_norm_axis=axis)[0]
        return activate(out, self._act)


class InstanceNorm(Layer):
    def __init__(
        self,
        num_channels: int,
        epsilon: float = 1e-05,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        assert (param_attr is False) == (bias_attr is False), (
            "param_attr and bias_attr must be False together."
        )
        self._epsilon = epsilon
        self.scale, self.bias = _scale_and_shift(self, num_channels, param_attr, bias_attr)

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        expect(FLOATS, input=input)
        return ops.instance_norm(input, self.scale, self.bias, epsilon=self._epsilon)[0]


class GroupNorm(Layer):
    """It has a weight or a bias only if that one's attribute is given."""

    def __init__(
        self,
        channels: int,
        groups: int,
        epsilon: float = 1e-05,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        data_layout: str = "NCHW",
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        check_choice(data_layout, "data_layout", ("NCHW",))
        self._channels, self._groups, self._epsilon, self._act = channels, groups, epsilon, act
        self.weight, self.bias = _scale_and_shift(self, channels, param_attr or False, bias_attr or False)

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        out = ops.group_norm(input, self.weight, self.bias, epsilon=self._epsilon, groups=self._groups)[0]
        return activate(out, self._act)
