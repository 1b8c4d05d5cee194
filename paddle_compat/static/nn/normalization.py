"""Normalizations that make their own parameters."""

import math
from typing import Any

from ..._core import unique_name
from ..._core.checks import check_choice, check_dtype, check_type
from ..._core.dtype import FLOAT, FLOAT32_64
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.initializer import Constant
from ...nn.named_activation import activate
from ...nn.norm import Create, power_iteration_vectors, running_statistics, scale_and_bias, statistics_dtype
from ...nn.parameters import ParamAttr, make_parameter

__all__ = ["batch_norm", "data_norm", "group_norm", "instance_norm", "layer_norm", "spectral_norm"]


def _creator(name: str | None, kind: str) -> Create:
    """Makes parameters that are named after one call."""
    owner = name or unique_name.generate(kind)
    return lambda shape, attr, *rest: make_parameter(owner, attr, shape, *rest)


def _channels(x: Tensor, layout: str = "NCHW") -> int:
    check_type(x, "input", Tensor)
    check_dtype(x.dtype, "input", FLOAT)
    check_choice(layout, "data_layout", ("NCHW", "NHWC"))
    if x.ndim < 2:
        raise ValueError(f"The input must have 2 or more dimensions, but its shape is {list(x.shape)}.")
    return x.shape[1 if layout == "NCHW" else -1]


def batch_norm_inputs(
    create: Create, x: Tensor, layout: str, attrs: tuple[Any, Any], names: tuple[Any, Any], averaged: bool
) -> list[Tensor]:
    """`x`, with a new scale, bias, running mean and running variance."""
    size, dtype = _channels(x, layout), statistics_dtype(x.dtype)
    return [
        x,
        *scale_and_bias(create, size, attrs, dtype),
        *running_statistics(create, size, names, dtype, averaged),
    ]


def batch_norm(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: Any = 0.9,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
    *,
    fuse_with_relu: bool = False,
) -> Tensor:
    inputs = batch_norm_inputs(
        *(_creator(name, "batch_norm"), input, data_layout, (param_attr, bias_attr)),
        *((moving_mean_name, moving_variance_name), do_model_average_for_mean_and_var),
    )
    out = ops.batch_norm(
        *inputs,
        is_test=is_test,
        momentum=momentum,
        epsilon=epsilon,
        data_layout=data_layout,
        use_global_stats=use_global_stats,
    )
    return activate(out[0], act)


def layer_norm(
    input: Tensor,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    check_type(input, "input", Tensor)
    check_dtype(input.dtype, "input", FLOAT)
    attrs = (param_attr if scale else False, bias_attr if shift else False)
    size = math.prod(input.shape[begin_norm_axis:])
    affine = scale_and_bias(_creator(name, "layer_norm"), size, attrs, input.dtype)
    return activate(ops.layer_norm(input, *affine, epsilon=epsilon, begin_norm_axis=begin_norm_axis)[0], act)


def group_norm(
    input: Tensor,
    groups: int,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """As in Paddle, there is a scale or a bias only where an attribute is given for it."""
    size, attrs = _channels(input, data_layout), (param_attr or False, bias_attr or False)
    affine = scale_and_bias(_creator(name, "group_norm"), size, attrs, input.dtype)
    return activate(
        ops.group_norm(input, *affine, epsilon=epsilon, groups=groups, data_layout=data_layout)[0], act
    )


def instance_norm(
    input: Tensor,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Tensor:
    size, attrs = _channels(input), (param_attr, bias_attr)
    if False in attrs or (state.level.instance_norm_affine_needs_attrs and None in attrs):
        attrs = (False, False)
    affine = scale_and_bias(_creator(name, "instance_norm"), size, attrs, statistics_dtype(input.dtype))
    return ops.instance_norm(input, *affine, epsilon=epsilon)[0]


def data_norm(
    input: Tensor,
    act: str | None = None,
    epsilon: float = 1e-05,
    param_attr: dict[str, float] | None = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    slot_dim: int = -1,
    sync_stats: bool = False,
    summary_decay_rate: float = 0.9999999,
    enable_scale_and_shift: bool = False,
) -> Tensor:
    """`param_attr` may give first values for batch_size, batch_sum, batch_square, scale_w and bias."""
    size, given = _channels(input, data_layout), param_attr if isinstance(param_attr, dict) else {}

    def parameter(key: str, first: float, suffix: str = "") -> Tensor:
        attr = ParamAttr(f"{name or 'dn'}.{key}{suffix}", Constant(float(given.get(key, first))))
        return make_parameter("data_norm", attr, [size], input.dtype)

    affine = [parameter("scale_w", 1), parameter("bias", 0)] if enable_scale_and_shift else []
    sums = [parameter("batch_size", 1e4), parameter("batch_sum", 0), parameter("batch_square", 1e4, "_sum")]
    out = ops.data_norm(
        input,
        *sums,
        *affine,
        epsilon=epsilon,
        slot_dim=slot_dim,
        enable_scale_and_shift=enable_scale_and_shift,
    )
    return activate(out[0], act)


def spectral_norm(
    weight: Tensor, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None
) -> Tensor:
    check_type(weight, "weight", Tensor)
    check_dtype(weight.dtype, "weight", FLOAT32_64)
    check_choice(dim, "dim", (0, 1))
    u, v = power_iteration_vectors(_creator(name, "spectral_norm"), weight.shape, dim, weight.dtype)
    return ops.spectral_norm(weight, u, v, dim=dim, power_iters=power_iters, eps=eps)
