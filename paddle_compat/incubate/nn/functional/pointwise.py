"""Norms and activations that take in the additions before them."""

from typing import Any

from .... import tensor as T
from ...._core.checks import check_choice
from ...._core.dtype import VarType
from ...._core.state import state
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn import functional as F
from ....nn.functional import swiglu

__all__ = [
    "fast_ln",
    "fast_rms_norm",
    "fused_bias_act",
    "fused_bias_dropout_residual_layer_norm",
    "fused_dropout_add",
    "fused_layer_norm",
    "fused_rms_norm",
    "fused_rms_norm_ext",
    "swiglu",
]


def refuse(**used: bool) -> None:
    """Raise for the first of some unsupported options that is in use."""
    for option, is_used in used.items():
        if is_used:
            raise NotImplementedError(f"The option {option} is not supported.")


def plus(x: Tensor, *terms: Tensor | None) -> Tensor:
    for term in terms:
        x = x if term is None else x + term
    return x


def normalized(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float, axis: int = -1
) -> Tensor:
    return F.layer_norm(x, list(x.shape[axis:]), scale, bias, epsilon)


def fused_dropout_add(
    x: Tensor,
    y: Tensor,
    p: float = 0.5,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    return F.dropout(x, p, training=training, mode=mode) + y


def fused_bias_dropout_residual_layer_norm(
    x: Tensor,
    residual: Tensor,
    bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-5,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    total = fused_dropout_add(plus(x, bias), residual, dropout_rate, training, mode)
    return normalized(total, ln_scale, ln_bias, ln_epsilon)


def _quantized(x: Tensor, scale: float, round_type: int, high: float, low: float) -> Tensor:
    """`x` as int8 if there is a scale. Type 0 rounds halves to even, and type 1 away from zero."""
    if scale <= 0:
        return x
    x = x.astype("float32") * (scale * high)
    away = T.sign(x) * T.floor(T.abs(x) + 0.5)
    if round_type == 0:
        halves = (T.abs(away - x) == 0.5).astype("float32")
        away = away - halves * T.sign(x) * (T.abs(away) % 2)
    return T.clip(away, low, high).astype("int8")


def fused_layer_norm(
    x: Tensor,
    norm_weight: Tensor | None,
    norm_bias: Tensor | None,
    epsilon: float,
    residual_alpha: float = 1.0,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> Any:
    """Normalize `x + bias + residual_alpha * residual`. Also returns that sum, its means and variances."""
    out = total = plus(x, bias, None if residual is None else residual * residual_alpha)
    if norm_weight is not None or norm_bias is not None:
        out = normalized(total, norm_weight, norm_bias, epsilon, begin_norm_axis)
    out = _quantized(out, quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    rows = T.flatten(total, begin_norm_axis).astype("float32")
    return out, total, T.flatten(T.mean(rows, axis=-1)), T.flatten(T.var(rows, axis=-1, unbiased=False))


def _rms_normalized(x: Tensor, scale: Tensor, epsilon: float, axis: int) -> tuple[Tensor, Tensor]:
    rows = T.flatten(x if x.dtype == VarType.FP64 else x.astype("float32"), axis)
    inverse = T.rsqrt(T.mean(rows * rows, axis=-1, keepdim=True) + epsilon)
    out = rows * inverse * T.flatten(scale).astype(rows.dtype)
    return T.reshape(out, T.shape(x) if -1 in x.shape else x.shape), inverse


def fused_rms_norm(
    x: Tensor,
    norm_weight: Tensor,
    norm_bias: Tensor | None,
    epsilon: float,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> Any:
    """Normalize `x + bias + residual`. Also returns that sum."""
    total = plus(x, bias, residual)
    out, inverse = _rms_normalized(total, norm_weight, epsilon, begin_norm_axis)
    if norm_bias is not None:
        out = out + T.reshape(norm_bias, x.shape[begin_norm_axis:]).astype(out.dtype)
    out = _quantized(out.astype(x.dtype), quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return (out, total, T.squeeze(inverse, -1)) if state.level.rms_norm_gives_inverse else (out, total)


def fused_rms_norm_ext(x: Tensor, scale: Tensor, epsilon: float = 1e-5, name: str | None = None) -> Any:
    """The result over the last axis, and the inverse of each row's root mean square."""
    out, inverse = _rms_normalized(x, scale, epsilon, -1)
    return out.astype(scale.dtype), T.squeeze(inverse, -1)


def fast_rms_norm(x: Tensor, scale: Tensor, epsilon: float = 1e-5) -> Any:
    return fused_rms_norm_ext(x, scale, epsilon)


def fast_ln(x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5) -> tuple[Tensor, Tensor, Tensor]:
    """The result over the last axis, and each row's mean and the inverse of its deviation."""
    wide = x.astype("float32")
    inverse = T.rsqrt(T.var(wide, axis=-1, unbiased=False) + epsilon)
    return normalized(x, scale, bias, epsilon).astype(scale.dtype), T.mean(wide, axis=-1), inverse


def fused_bias_act(
    x: Tensor,
    bias: Tensor | None = None,
    dequant_scales: Tensor | None = None,
    shift: Tensor | None = None,
    smooth: Tensor | None = None,
    act_method: str = "gelu",
    compute_dtype: str = "default",
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> Tensor:
    check_choice(act_method, "act_method", ("gelu", "relu", "swiglu", "geglu"))
    refuse(dequant_scales=dequant_scales is not None, compute_dtype=compute_dtype != "default")
    x = plus(x, bias)
    if act_method == "geglu":
        gate, value = T.chunk(x, 2, -1)
        out = ops.gelu(gate) * value
    else:
        out = getattr(ops, act_method)(x)
    out = plus(out, shift) if smooth is None else plus(out, shift) * smooth
    return _quantized(out, quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
