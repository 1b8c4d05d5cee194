"""Normalization within each sample, and of weights."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import FLOAT, FLOAT32_64, HALF
from .._core.op_table import Meta, op
from .batch_norm import instance_normalized, normalize_batch
from .peeking import is_plain
from .shape_rules import like_first
from .windows import channels_first, in_layout, per_channel


def _statistic_type(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in HALF else dtype


def _affine(values: Tensor | None, x: Tensor) -> Tensor | None:
    """A scale or bias in a type that torch takes with `x`. On a CPU, float32 goes with a half type."""
    if values is None or values.dtype is x.dtype or (x.is_cpu and values.dtype is _statistic_type(x.dtype)):
        return values
    return values.to(x.dtype)


def _moments(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The mean and the biased variance over the axes from `axis` on, as vectors."""
    rows = x.detach().to(_statistic_type(x.dtype)).flatten(axis)
    variance, mean = torch.var_mean(rows, -1, correction=0)
    return mean.flatten(), variance.flatten()


def _with_statistics(x: Meta, shape: tuple[int, ...], wanted: bool) -> tuple[Any, ...]:
    statistic = Meta(shape, _statistic_type(x.dtype)) if wanted else None
    return x, statistic, statistic


def _product(sizes: tuple[int, ...]) -> int:
    return -1 if -1 in sizes else math.prod(sizes)


def _layer_norm_rule(x: Meta, *affine: Any, begin_norm_axis: int, all_outputs: bool, **_: Any) -> Any:
    if begin_norm_axis >= len(x.shape):
        raise ValueError(f"begin_norm_axis must be less than {len(x.shape)}, not {begin_norm_axis}.")
    width = _product(x.shape[begin_norm_axis:])
    if width >= 0 and any(v and _product(v.shape) not in (width, -1) for v in affine):
        raise ValueError(f"The scale and the bias must have {width} values.")
    return _with_statistics(x, (_product(x.shape[:begin_norm_axis]),), all_outputs)


@op("layer_norm", "X Scale? Bias? -> Y Mean? Variance?", dtypes=FLOAT, infer=_layer_norm_rule)
def layer_norm(
    x: Tensor,
    scale: Any,
    bias: Any,
    *,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
    all_outputs: bool = False,
) -> tuple[Any, ...]:
    shape = x.shape[begin_norm_axis:]
    if len(shape) > 1:
        scale, bias = (None if v is None else v.reshape(shape) for v in (scale, bias))
    y = torch.layer_norm(x, shape, _affine(scale, x), _affine(bias, x), epsilon)
    return (y, *_moments(x, begin_norm_axis)) if all_outputs else (y, None, None)


def _group_norm_rule(x: Meta, *_: Any, groups: int, **__: Any) -> Any:
    _check_groups(x.shape, groups)
    return _with_statistics(x, (x.shape[0], groups), True)


def _check_groups(shape: tuple[int, ...], groups: int) -> None:
    if len(shape) < 2 or groups < 1:
        raise ValueError("The input must have 2 or more dimensions, and groups must be positive.")


@op("group_norm", "X Scale? Bias? -> Y Mean Variance", dtypes=FLOAT, infer=_group_norm_rule)
def group_norm(
    x: Tensor, scale: Any, bias: Any, *, epsilon: float = 1e-5, groups: int = -1, data_layout: str = "NCHW"
) -> tuple[Tensor, Tensor, Tensor]:
    _check_groups(x.shape, groups)
    x = channels_first(x, data_layout)
    if (
        x.is_cpu
        and x.ndim == 4
        and not x.is_contiguous()
        and x.is_contiguous(memory_format=torch.channels_last)
    ):
        x = x.to(memory_format=torch.channels_last)  # The kernel also reads the strides of axes of size 1.
    else:
        x = x.contiguous()
    if scale is None and bias is not None:  # torch's backward needs a scale beside a bias.
        scale = torch.ones_like(bias)
    sizes = (x.shape[0], x.shape[1], math.prod(x.shape[2:]))
    y, *statistics = torch.native_group_norm(x, _affine(scale, x), _affine(bias, x), *sizes, groups, epsilon)
    mean, inverse = (values.detach().to(_statistic_type(x.dtype)) for values in statistics)
    return in_layout(y, data_layout), mean, inverse.pow(-2).sub_(epsilon)


def _instance_norm_rule(x: Meta, *_: Any, **__: Any) -> Any:
    _check_instances(x.shape)
    return _with_statistics(x, (_product(x.shape[:2]),), True)


def _check_instances(shape: tuple[int, ...]) -> None:
    if not 2 <= len(shape) <= 5 or 0 in shape:
        raise ValueError(f"The input must have 2 to 5 dimensions and some values, not {list(shape)}.")


@op("instance_norm", "X Scale? Bias? -> Y SavedMean SavedVariance", dtypes=FLOAT, infer=_instance_norm_rule)
def instance_norm(x: Tensor, scale: Any, bias: Any, *, epsilon: float = 1e-5) -> tuple[Tensor, ...]:
    _check_instances(x.shape)
    if any(v is not None and v.shape != x.shape[1:2] for v in (scale, bias)):
        raise ValueError(f"The scale and the bias must have shape [{x.shape[1]}].")
    if is_plain(x, scale, bias) and x.dtype in FLOAT32_64 and x.ndim > 2:
        return instance_normalized(x, _affine(scale, x), _affine(bias, x), epsilon)
    scale, bias = (None if v is None else v.repeat(len(x)) for v in (scale, bias))
    y, *statistics = normalize_batch(x.reshape(1, len(x) * x.shape[1], -1), scale, bias, epsilon)
    return y.reshape(x.shape), *(values.detach().to(_statistic_type(x.dtype)) for values in statistics)


def _neighbour_squares(x: Tensor, before: int, size: int) -> Tensor:
    """For each channel, the sum of squares over `size` channels, of which `before` come before it."""
    squares = F.pad(x.square().flatten(2), (0, 0, before, size - 1 - before))
    return F.avg_pool2d(squares.unsqueeze(1), (size, 1), 1, divisor_override=1).reshape(x.shape)


@op("lrn", "X -> Out MidOut", dtypes=FLOAT, infer=lambda x, **_: (x, x))
def lrn(
    x: Tensor,
    *,
    n: int = 5,
    k: float = 2.0,
    alpha: float = 1e-4,
    beta: float = 0.75,
    data_format: str = "AnyLayout",
) -> tuple[Tensor, Tensor]:
    middle = in_layout(
        k + alpha * _neighbour_squares(channels_first(x, data_format), (n - 1) // 2, n), data_format
    )
    return x * middle.pow(-beta), middle.detach()


@op("local_response_norm", "X -> Out", dtypes=HALF | {torch.float32}, infer=like_first)
def local_response_norm(
    x: Tensor,
    *,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
) -> Tensor:
    squares = _neighbour_squares(channels_first(x, data_format), size // 2, size)
    return x / in_layout(k + alpha / size * squares, data_format).pow(beta)


@op("norm", "X -> Out Norm", dtypes=FLOAT)
def l2_normalize(x: Tensor, *, axis: int = 1, epsilon: float = 1e-10) -> tuple[Tensor, Tensor]:
    length = torch.sqrt(x.square().sum(axis, keepdim=True) + epsilon)
    return x / length, length.detach()


@op(
    "spectral_norm",
    "Weight U V -> Out",
    dtypes=dict.fromkeys(("Weight", "U", "V"), FLOAT32_64),
    no_grad="U V",
)
def spectral_norm(
    weight: Tensor, u: Tensor, v: Tensor, *, dim: int = 0, power_iters: int = 1, eps: float = 1e-12
) -> Tensor:
    """Each call starts its power iteration from the same `u` and `v`: Paddle's op doesn't update them."""
    if not 2 <= weight.ndim <= 5 or dim not in (0, 1) or power_iters < 0:
        raise ValueError(
            "The weight must have 2 to 5 dimensions, dim must be 0 or 1, and power_iters at least 0."
        )
    matrix = weight.movedim(dim, 0).flatten(1)
    u, v, fixed = u.detach().flatten(), v.detach().flatten(), matrix.detach()
    for _ in range(power_iters):
        v = fixed.T @ u
        v = v / (v.norm() + eps)
        u = fixed @ v
        u = u / (u.norm() + eps)
    return weight / (u @ matrix @ v)


@op("affine_channel", "X Scale Bias -> Out", dtypes=FLOAT32_64, infer=like_first)
def affine_channel(x: Tensor, scale: Tensor, bias: Tensor, *, data_layout: str = "AnyLayout") -> Tensor:
    if data_layout == "NCHW":
        scale, bias = per_channel(scale, x.ndim), per_channel(bias, x.ndim)
    return torch.addcmul(bias, x, scale)


@op("rms_normalize", "X Scale? -> Y InvRms", dtypes=FLOAT, kernels="rms_norm", spellings="invvar=InvRms")
def rms_normalize(
    x: Tensor, scale: Any, *, normalized_shape: Any = (), epsilon: float = 1e-5
) -> tuple[Tensor, Tensor]:
    squares = x.detach().to(_statistic_type(x.dtype)).square().flatten(-len(normalized_shape))
    return torch.rms_norm(x, normalized_shape, scale, epsilon), torch.rsqrt(squares.mean(-1) + epsilon)
