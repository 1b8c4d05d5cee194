"""Normalization layers."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, ClassVar

from .._core.dtype import HALF, get_default_dtype, torch_dtype
from .._core.place import as_place, on_place
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from . import functional as F
from .base_layer import Layer, OwnParameter
from .function_layer import FunctionLayer
from .functional.norm import norm_layout
from .initializer import Constant, Normal
from .named_activation import activate
from .parameters import ParamAttr

__all__ = [
    "BatchNorm",
    "BatchNorm1D",
    "BatchNorm2D",
    "BatchNorm3D",
    "GroupNorm",
    "InstanceNorm1D",
    "InstanceNorm2D",
    "InstanceNorm3D",
    "LayerNorm",
    "LocalResponseNorm",
    "SpectralNorm",
    "SyncBatchNorm",
]

#: Makes a parameter, as `Layer.create_parameter` does.
Create = Callable[..., Any]


def statistics_dtype(dtype: Any) -> Any:
    """Half-precision layers keep their statistics in float32."""
    return "float32" if torch_dtype(dtype) in HALF else dtype


def scale_and_bias(
    create: Create, size: int, attrs: tuple[Any, Any], dtype: Any, frozen: bool = False
) -> list[Any]:
    """Ones and zeros. If `frozen`, an attribute that is False, or has no learning rate, gives an untrained one."""
    made = []
    for attr, is_bias in zip(attrs, (False, True)):
        freeze = frozen and (attr is False or getattr(attr, "learning_rate", 1) == 0)
        made.append(
            create([size], (attr or None) if freeze else attr, dtype, is_bias, Constant(float(not is_bias)))
        )
        if freeze:
            made[-1].stop_gradient = True
    return made


def running_statistics(
    create: Create, size: int, names: Sequence[Any], dtype: Any, averaged: bool = True
) -> list[Any]:
    """The running mean and variance, which Paddle keeps as untrained parameters."""
    return [
        create([size], ParamAttr(name, Constant(first), trainable=False, do_model_average=averaged), dtype)
        for name, first in zip(names, (0.0, 1.0))
    ]


def power_iteration_vectors(create: Create, shape: Sequence[int], dim: int, dtype: Any) -> list[Any]:
    """The random starting points of spectral normalization."""
    if 0 in shape or dim >= len(shape):
        raise AssertionError(f"The weight's shape {list(shape)} must have no zero, and have the axis {dim}.")
    vectors = [
        create([n], None, dtype, False, Normal(0.0, 1.0))
        for n in (shape[dim], math.prod(shape) // shape[dim])
    ]
    for vector in vectors:
        vector.stop_gradient = True
    return vectors


def _check_ndim(layer: Layer, x: Tensor, allowed: Sequence[int]) -> None:
    if x.ndim not in allowed:
        wanted = " or ".join(map(str, allowed))
        raise ValueError(
            f"{type(layer).__name__} takes {wanted} dimensions, but the shape is {list(x.shape)}."
        )


class _BatchNormBase(Layer):
    _ndims: ClassVar[Sequence[int]] = (2, 3, 4, 5)
    #: The first is the default.
    _formats: ClassVar[Sequence[str]] = ("NCHW", "NHWC", "NC", "NCL", "NLC", "NCDHW", "NDHWC")
    _always_affine: ClassVar[bool] = False
    weight: Any = OwnParameter()
    bias: Any = OwnParameter()
    _mean: Any = OwnParameter()
    _variance: Any = OwnParameter()
    _in_place = _fuse_with_relu = _use_mkldnn = False  # For a subclass's own `forward`.

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._num_features, self._momentum, self._epsilon = num_features, momentum, epsilon
        self._weight_attr, self._bias_attr, self._name = weight_attr, bias_attr, name
        self._data_format, self._use_global_stats = data_format or self._formats[0], use_global_stats
        self._dtype = dtype = statistics_dtype(get_default_dtype())
        frozen = self._always_affine or state.level.batch_norm_keeps_frozen_affine
        create = self.create_parameter
        self.weight, self.bias = scale_and_bias(create, num_features, (weight_attr, bias_attr), dtype, frozen)
        names = [name and f"{name}_{statistic}" for statistic in ("mean", "variance")]
        self._mean, self._variance = running_statistics(create, num_features, names, dtype)

    def _check_input(self, x: Tensor) -> None:
        if self._data_format not in self._formats:
            raise ValueError(
                f"data_format must be one of {', '.join(self._formats)}, not {self._data_format!r}."
            )
        _check_ndim(self, x, self._ndims)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input(input)
        return F.batch_norm(
            *(input, self._mean, self._variance, self.weight, self.bias, self.training),
            *(self._momentum, self._epsilon, self._data_format, self._use_global_stats),
        )

    def extra_repr(self) -> str:
        text = f"num_features={self._num_features}, momentum={self._momentum}, epsilon={self._epsilon}"
        return text if self._data_format == "NCHW" else f"{text}, data_format={self._data_format}"


class BatchNorm1D(_BatchNormBase):
    _ndims, _formats = (2, 3), ("NCL", "NLC", "NC", "NCHW", "NHWC")


class BatchNorm2D(_BatchNormBase):
    _ndims, _formats = (4,), ("NCHW", "NHWC")


class BatchNorm3D(_BatchNormBase):
    _ndims, _formats = (5,), ("NCDHW", "NDHWC", "NCHW", "NHWC")


class SyncBatchNorm(_BatchNormBase):
    """Batch normalization over the batches of all ranks, once a process group is up."""

    _always_affine = True

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, None, name)

    def forward(self, x: Tensor) -> Tensor:
        return ops.sync_batch_norm(
            *(x, self.weight, self.bias, self._mean, self._variance),
            is_test=not self.training,
            momentum=self._momentum,
            epsilon=self._epsilon,
            data_layout=norm_layout(self._data_format),
        )[0]

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """`layer`, with each BatchNorm1D, 2D and 3D replaced by a SyncBatchNorm that has its parameters."""
        converted = layer
        if isinstance(layer, _BatchNormBase):
            converted = SyncBatchNorm(
                layer._num_features, layer._momentum, layer._epsilon, False, False, layer._data_format
            )
            converted._weight_attr, converted._bias_attr = layer._weight_attr, layer._bias_attr
            for name in ("weight", "bias", "_mean", "_variance"):
                if getattr(layer, name) is not None:
                    setattr(converted, name, getattr(layer, name))
        for name, child in list(layer.named_children()):
            converted.add_sublayer(name, cls.convert_sync_batchnorm(child))
        return converted


class BatchNorm(Layer):
    """The 1.x layer: any rank, and an optional activation."""

    _in_place = _fuse_with_relu = _use_mkldnn = False  # For a subclass's own `forward`.

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: Any = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        super().__init__(dtype=statistics_dtype(dtype))
        self._act, self._is_test, self._momentum, self._epsilon = act, is_test, momentum, epsilon
        if is_test and state.level.is_test_sets_mode:
            self.training = False
        self._param_attr, self._bias_attr, self._data_layout = param_attr, bias_attr, data_layout
        self._use_global_stats, self._trainable_statistics = use_global_stats, trainable_statistics
        create, names = self.create_parameter, (moving_mean_name, moving_variance_name)
        self.weight, self.bias = scale_and_bias(create, num_channels, (param_attr, bias_attr), self._dtype)
        self._mean, self._variance = running_statistics(
            create, num_channels, names, self._dtype, do_model_average_for_mean_and_var
        )

    def forward(self, input: Tensor) -> Tensor:
        out = ops.batch_norm(
            *(input, self.weight, self.bias, self._mean, self._variance),
            is_test=not self.training or (self._is_test and state.static),  # Dygraph goes by the mode alone.
            momentum=self._momentum,
            epsilon=self._epsilon,
            data_layout=norm_layout(self._data_layout),
            use_global_stats=bool(self._use_global_stats),
            trainable_statistics=self._trainable_statistics,
        )
        return activate(out[0], self._act)


class _InstanceNormBase(Layer):
    _ndims: ClassVar[Sequence[int]] = (2, 3, 4, 5)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-05,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        if (weight_attr is False) != (bias_attr is False):
            raise AssertionError("weight_attr and bias_attr must both be False, or neither.")
        self._num_features, self._epsilon, self._momentum = num_features, epsilon, momentum
        self._weight_attr, self._bias_attr, self._data_format = weight_attr, bias_attr, data_format
        self.scale, self.bias = scale_and_bias(
            self.create_parameter, num_features, (weight_attr, bias_attr), None
        )

    def forward(self, input: Tensor) -> Tensor:
        _check_ndim(self, input, self._ndims)
        return F.instance_norm(
            input, weight=self.scale, bias=self.bias, eps=self._epsilon, data_format=self._data_format
        )

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, epsilon={self._epsilon}"


class InstanceNorm1D(_InstanceNormBase):
    _ndims = (2, 3)


class InstanceNorm2D(_InstanceNormBase):
    _ndims = (4,)


class InstanceNorm3D(_InstanceNormBase):
    _ndims = (5,)


class GroupNorm(Layer):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
        *,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self._num_groups, self._num_channels, self._epsilon = num_groups, num_channels, epsilon
        attrs: tuple[Any, Any] = (weight_attr, bias_attr) if affine else (False, False)
        self._weight_attr, self._bias_attr = attrs
        self._data_format = norm_layout(data_format)
        frozen = affine and state.level.group_norm_keeps_frozen_affine
        with on_place(as_place(device)):
            self.weight, self.bias = scale_and_bias(self.create_parameter, num_channels, attrs, dtype, frozen)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format)

    def extra_repr(self) -> str:
        return f"num_groups={self._num_groups}, num_channels={self._num_channels}, epsilon={self._epsilon}"


class LayerNorm(Layer):
    """Its weight and bias are flat, whatever `normalized_shape` is."""

    weight: Any = OwnParameter()
    bias: Any = OwnParameter()

    def __init__(
        self,
        normalized_shape: Any,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self._normalized_shape: list[Any] = (
            [normalized_shape] if isinstance(normalized_shape, Integral) else list(normalized_shape)
        )
        self._epsilon = epsilon
        attrs: tuple[Any, Any] = (
            (weight_attr, bias_attr if bias else False) if elementwise_affine else (False, False)
        )
        self._weight_attr, self._bias_attr = attrs
        with on_place(as_place(device)):
            self.weight, self.bias = scale_and_bias(
                self.create_parameter, math.prod(self._normalized_shape), attrs, dtype
            )

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={self._normalized_shape}, epsilon={self._epsilon}"


class LocalResponseNorm(FunctionLayer, calls=F.local_response_norm, inputs=1):
    _prefix = ""


class SpectralNorm(Layer):
    """Divides a weight by an estimate of its largest singular value."""

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._weight_shape, self._dim, self._power_iters, self._eps = (
            list(weight_shape),
            dim,
            power_iters,
            eps,
        )
        self.weight_u, self.weight_v = power_iteration_vectors(
            self.create_parameter, weight_shape, dim, dtype
        )

    def forward(self, x: Tensor) -> Tensor:
        return ops.spectral_norm(
            x, self.weight_u, self.weight_v, dim=self._dim, power_iters=self._power_iters, eps=self._eps
        )
