"""Layers as functions, with torch's arguments and layouts."""

from typing import Any

from ... import tensor as T
from ..._core.checks import check_choice, require
from ..._core.tensor import Tensor
from ...nn import functional as F
from ...tensor import softmax

__all__ = ["linear", "pad", "scaled_dot_product_attention", "softmax", "unfold"]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`weight` is `[outputs, inputs]`."""
    out = T.matmul(input, weight, transpose_y=True)
    return out if bias is None else out + bias


def _numbers(sizes: Any) -> Any:
    return sizes.tolist() if isinstance(sizes, Tensor) else sizes


def pad(input: Tensor, pad: Any, mode: str = "constant", value: float = 0.0) -> Tensor:
    """`pad` holds a pair of widths for each of the last axes, starting with the very last."""
    check_choice(mode, "mode", ("constant", "reflect", "replicate", "circular"))
    widths = list(_numbers(pad))
    most = 2 * input.ndim if mode == "constant" else min(6, 2 * input.ndim - 2)
    require(
        len(widths) % 2 == 0 and len(widths) <= most,
        f"pad must hold at most {most // 2} pairs, not {widths}.",
    )
    if mode == "constant":
        pairs = [widths[i : i + 2] for i in range(0, len(widths), 2)] + [[0, 0]] * (
            input.ndim - len(widths) // 2
        )
        return F.pad(input, [width for pair in reversed(pairs) for width in pair], value=value)
    added = list(range(5 - input.ndim))
    volume = T.unsqueeze(input, added) if added else input
    out = F.pad(volume, widths + [0] * (6 - len(widths)), mode, data_format="NCDHW")
    return T.squeeze(out, added) if added else out


def unfold(input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> Tensor:
    return F.unfold(input, *map(_numbers, (kernel_size, stride, padding, dilation)))


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Inputs are `[batch, heads, time, size]`."""
    if is_causal and attn_mask is not None:
        raise RuntimeError("attn_mask can't be given with is_causal=True.")
    q, k, v = (T.swapaxes(x, -3, -2) for x in (query, key, value))
    out = F.scaled_dot_product_attention(
        q, k, v, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
    )
    return T.swapaxes(out, -3, -2)
