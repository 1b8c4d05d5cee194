"""Batch normalization. `momentum` weighs the old value. The running variance is biased, except on a GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .. import _torch_private as private
from .._core.dtype import FLOAT, HALF
from .._core.op_table import Meta, op
from .._core.place import follows_gpu_kernel
from .constants import float32
from .native import Array, shortcut
from .peeking import is_plain
from .windows import channels_first, in_layout, per_channel, split_shape

_SIGNATURE = "X Scale? Bias? Mean Variance -> Y MeanOut=Mean VarianceOut=Variance SavedMean? SavedVariance?"
#: Summing each channel's pixels pays from this many values, and in float32 stays accurate up to that many pixels.
_MANY, _FEW_PIXELS, _MOST_PIXELS = 2**16, 36, 2**16


def _rule(
    x: Meta, scale: Any, bias: Any, mean: Meta, variance: Meta, *, data_layout: str, **attrs: Any
) -> tuple[Any, ...]:
    if not 2 <= len(x.shape) <= 5:
        raise ValueError(f"The input must have 2 to 5 dimensions, not {len(x.shape)}.")
    channels = split_shape(x, data_layout)[1]
    for given in filter(None, (scale, bias)):
        if len(given.shape) != 1 or (min(channels, given.shape[0]) >= 0 and channels != given.shape[0]):
            raise ValueError(f"The scale and the bias must have shape [{channels}], not {list(given.shape)}.")
    saved = mean if attrs["all_outputs"] else None
    return x, mean, variance, saved, saved


def _moments(x: Tensor) -> tuple[Array, Array]:
    """Each channel's mean and biased variance in float64, from float32 sums over each sample's pixels."""
    rows = x.view(x.shape[0], x.shape[1], -1)
    count = rows.shape[0] * rows.shape[2]

    def mean_square(values: Tensor) -> Array:
        lengths = torch.linalg.vector_norm(values, dim=2).numpy().astype(np.float64)
        return np.einsum("nc,nc->c", lengths, lengths) / count

    with np.errstate(all="ignore"):
        mean = rows.sum(2).numpy().sum(0, dtype=np.float64) / count
        variance = mean_square(rows) - mean * mean
        if not (mean * mean <= 4 * variance).all():  # That difference has lost digits.
            variance = mean_square(rows - torch.from_numpy(mean.astype(np.float32)[:, None]))
    return mean, variance


def _normalized_by_sums(epsilon: float, x: Tensor, scale: Any, bias: Any) -> Any:
    """torch's CPU kernel finds the statistics without vectors, which takes it ten times the rest."""
    needs = [v is not None and v.requires_grad for v in (x, scale, bias)]
    mean, variance = (torch.from_numpy(v.astype(np.float32)) for v in _moments(x.detach()))
    y = torch.native_batch_norm(x, scale, bias, mean, variance, False, 0.0, epsilon)[0]
    inverse = variance.add_(epsilon).rsqrt_()

    def backward(grad: Tensor, *_: Any) -> Any:
        arguments = grad.contiguous(), x, scale, None, None, mean, inverse, True, epsilon, needs
        return torch.ops.aten.native_batch_norm_backward.default(*arguments)

    return [y, mean.clone(), inverse.clone()], backward


def _suits_sums(x: Tensor, *affine: Tensor | None) -> bool:
    pixels = x.shape[2:].numel()
    fits = x.numel() >= _MANY and _FEW_PIXELS <= pixels <= _MOST_PIXELS and x.is_contiguous()
    return fits and all(v is None or v.dtype is torch.float32 for v in (x, *affine))


def instance_normalized(x: Tensor, scale: Any, bias: Any, epsilon: float) -> tuple[Tensor, ...]:
    """`normalize_batch` for each sample on its own."""
    if scale is None and bias is not None:  # torch's backward needs a scale beside a bias.
        scale = torch.ones_like(bias)
    rows = x.flatten(2).contiguous()
    samples, channels, size = rows.shape
    y, mean, inverse = torch.native_group_norm(rows, scale, bias, samples, channels, size, channels, epsilon)
    return y.view(*x.shape), mean.detach().flatten(), inverse.detach().flatten()


def normalize_batch(x: Tensor, scale: Any, bias: Any, epsilon: float) -> tuple[Tensor, ...]:
    """The result, the batch's mean and its inverse standard deviation."""
    if x.is_cuda:  # This entry point may choose cuDNN.
        enabled = torch.backends.cudnn.enabled
        return private.batch_norm_any_backend(x, scale, bias, None, None, True, 0.0, epsilon, enabled)[:3]
    if is_plain(x, scale, bias) and _suits_sums(x, scale, bias):
        if x.shape[0] == 1:  # Each channel is then a group, and that kernel uses vectors.
            return instance_normalized(x, scale, bias, epsilon)
        y, mean, inverse = shortcut(
            partial(_normalized_by_sums, epsilon),
            lambda x, scale, bias: torch.native_batch_norm(x, scale, bias, None, None, True, 0.0, epsilon),
            *(x, scale, bias),
        )
        return y, mean.detach(), inverse.detach()
    return torch.native_batch_norm(x, scale, bias, None, None, True, 0.0, epsilon)


def _has_type_of(mean: Tensor, scale: Tensor | None, variance: Tensor) -> bool:
    """Whether torch's kernel can update the running statistics itself, which spares a GPU five launches."""
    return scale is not None and scale.dtype is mean.dtype is variance.dtype


def _layout_is_ambiguous(x: Tensor) -> bool:
    """Whether torch's CPU backward could misread `x` or its gradient, and silently give wrong numbers.

    A dimension of size 1 can have any stride, and the kernel's two tests for channels-last then disagree. That
    happens when one image is turned into tokens, or back. With three dimensions there is no channels-last.
    """
    if x.ndim < 4 or not x.is_cpu or not torch.is_grad_enabled() or torch.compiler.is_compiling():
        return False
    return 1 in x.shape


class _SumOverRanks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        total = x.clone(memory_format=torch.contiguous_format)
        torch.distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _SumOverRanks.apply(grad)


def _global_batch(x: Tensor, scale: Any, bias: Any, epsilon: float) -> tuple[Tensor, ...]:
    """`normalize_batch` over the batches of all ranks, whose sizes may differ."""
    if not (torch.distributed.is_initialized() and torch.distributed.get_world_size() > 1):
        return normalize_batch(x, scale, bias, epsilon)
    wide, axes = x.float() if x.dtype in HALF else x, [0, *range(2, x.ndim)]
    sums = _SumOverRanks.apply(torch.cat([wide.sum(axes), wide.new_tensor([x.numel() // x.shape[1]])]))
    count = sums[-1].detach()
    mean = sums[:-1] / count
    centred = wide - per_channel(mean, x.ndim)
    inverse = torch.rsqrt(_SumOverRanks.apply(centred.square().sum(axes)) / count + epsilon)
    y = centred * per_channel(inverse if scale is None else inverse * scale, x.ndim)
    return (y if bias is None else y + per_channel(bias, x.ndim)).to(x.dtype), mean.detach(), inverse.detach()


def _activated(y: Tensor, activation: str, alpha: float) -> Tensor:
    if activation in ("", "identity"):
        return y
    if activation not in ("leaky_relu", "elu"):
        raise ValueError(f"activation must be 'identity', 'leaky_relu' or 'elu', not {activation!r}.")
    return getattr(F, activation)(y, alpha)


def _register(type: str, normalize: Callable[..., tuple[Tensor, ...]]) -> Callable[..., Any]:
    @op(type, _SIGNATURE, **_OPTIONS)
    def batch_norm(
        x: Tensor,
        scale: Tensor | None,
        bias: Tensor | None,
        mean: Tensor,
        variance: Tensor,
        *,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        data_layout: str = "NCHW",
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
        all_outputs: bool = False,
    ) -> tuple[Any, ...]:
        if not 2 <= x.ndim <= 5 or 0 in x.shape[1:]:
            raise ValueError(f"The input must have 2 to 5 dimensions and some values, not {list(x.shape)}.")
        x = channels_first(x, data_layout)
        size = mean.shape
        if (
            size[0] != x.shape[1]
            or (scale is not None and scale.shape != size)
            or (bias is not None and bias.shape != size)
        ):
            raise ValueError(f"The scale, the bias and the statistics must have shape [{x.shape[1]}].")
        shape = x.shape if _layout_is_ambiguous(x) else None
        if shape:
            x = x.flatten(2)
        if use_global_stats or (is_test and not trainable_statistics):
            y = torch.batch_norm(
                x, scale, bias, mean, variance, False, 0.0, epsilon, torch.backends.cudnn.enabled
            )
            saved = (mean.clone(), torch.rsqrt(variance + epsilon)) if all_outputs else (None, None)
        elif normalize is normalize_batch and x.numel() == x.shape[1]:  # Paddle passes a lone sample through.
            y = x.clone()
            saved = (
                (x.detach().flatten().to(mean.dtype), torch.zeros_like(mean)) if all_outputs else (None, None)
            )
        elif normalize is normalize_batch and follows_gpu_kernel(x) and _has_type_of(mean, scale, variance):
            y, batch_mean, inverse, *_ = private.batch_norm_any_backend(
                x, scale, bias, mean, variance, True, 1 - momentum, epsilon, torch.backends.cudnn.enabled
            )
            saved = (batch_mean.to(mean.dtype), inverse.to(mean.dtype)) if all_outputs else (None, None)
        else:
            y, batch_mean, inverse = normalize(x, scale, bias, epsilon)
            if is_plain(inverse) and inverse.dtype is mean.dtype is variance.dtype is torch.float32:
                batch_variance = torch.addcdiv(float32(-epsilon), float32(1), inverse * inverse)
            else:
                batch_mean = batch_mean.to(mean.dtype)
                batch_variance = inverse.to(variance.dtype).pow(-2).sub_(epsilon)
            if normalize is normalize_batch and follows_gpu_kernel(x):  # As cuDNN does.
                count = x.numel() // x.shape[1]
                batch_variance.mul_(count / (count - 1))
            mean.lerp_(batch_mean, 1 - momentum)
            variance.lerp_(batch_variance, 1 - momentum)
            saved = (batch_mean, inverse.to(mean.dtype)) if all_outputs else (None, None)
        return in_layout(y.reshape(*shape) if shape else y, data_layout), mean, variance, *saved

    return batch_norm


_OPTIONS: dict[str, Any] = {
    "dtypes": FLOAT,
    "attr_slots": {"momentum": "MomentumTensor"},
    "ignores": "fuse_with_relu",
    "no_grad": "Mean Variance",
    "only_reads": lambda a: a["use_global_stats"] or (a["is_test"] and not a["trainable_statistics"]),
    "infer": _rule,
}
batch_norm = _register("batch_norm", normalize_batch)
sync_batch_norm = _register("sync_batch_norm", _global_batch)


@op("inplace_abn", _SIGNATURE, **_OPTIONS)
def inplace_abn(
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    *,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_layout: str = "NCHW",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
    activation: str = "",
    alpha: float = 0.1,
    use_sync_bn: bool = False,
    all_outputs: bool = False,
) -> tuple[Any, ...]:
    y, *statistics = (sync_batch_norm if use_sync_bn else batch_norm)(
        *(x, scale, bias, mean, variance),
        is_test=is_test,
        momentum=momentum,
        epsilon=epsilon,
        data_layout=data_layout,
        use_global_stats=use_global_stats,
        trainable_statistics=trainable_statistics,
        all_outputs=all_outputs,
    )
    return _activated(y, activation, alpha), *statistics
