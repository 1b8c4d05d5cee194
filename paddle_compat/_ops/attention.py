"""Attention, on torch's fused kernels."""

from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import FLOAT, FLOAT32_64
from .._core.op_table import Meta, op
from .shape_rules import like_first


def _future(rows: int, columns: int, device: torch.device) -> Tensor:
    return torch.ones(rows, columns, dtype=torch.bool, device=device).triu(1)


def _flash_rule(q: Meta, k: Meta, v: Meta, mask: Meta | None, **_: Any) -> Any:
    batch, rows, heads, _size = q.shape
    return Meta((batch, rows, heads, v.shape[3]), q.dtype), Meta((batch, heads, rows, k.shape[1]), q.dtype)


@op(
    "flash_attn",
    "q k v attn_mask? -> out softmax?",
    dtypes=FLOAT,
    ignores="rng_name",
    spellings="return_softmax=all_outputs",
    infer=_flash_rule,
)
def flash_attn(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    is_test: bool = False,
    scale: float | None = None,
    all_outputs: bool = False,
) -> Any:
    """Inputs are `[batch, time, heads, size]`. Several query heads may share a head of `k` and `v`."""
    q, k, v = q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)
    dropout, shared = 0.0 if is_test else dropout, q.shape[1] // k.shape[1]
    if mask is not None:
        mask = (
            torch.where(mask, 0.0, -torch.inf).to(q.dtype) if mask.dtype is torch.bool else mask.to(q.dtype)
        )
    if causal and (mask is not None or all_outputs):
        hidden = _future(q.shape[2], k.shape[2], q.device)
        mask, causal = torch.where(hidden, -torch.inf, q.new_zeros(()) if mask is None else mask), False
    if not all_outputs:
        mask = None if mask is None else torch.atleast_2d(mask)
        out = F.scaled_dot_product_attention(
            q, k, v, mask, dropout, causal, scale=scale, enable_gqa=shared > 1
        )
        return out.transpose(1, 2), None
    scores = q * (q.shape[3] ** -0.5 if scale is None else scale) @ k.repeat_interleave(shared, 1).mT
    weights = F.dropout(torch.softmax(scores if mask is None else scores + mask, -1), dropout)
    return (weights @ v.repeat_interleave(shared, 1)).transpose(1, 2), weights


@op(
    "flash_attn_unpadded",
    "q k v cu_seqlens_q cu_seqlens_k -> out",
    dtypes=FLOAT,
    ignores="max_seqlen_q max_seqlen_k rng_name",
    infer=lambda q, k, v, *_, **__: Meta((*q.shape[:2], v.shape[2]), q.dtype),
)
def flash_attn_unpadded(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_offsets: Tensor,
    k_offsets: Tensor,
    *,
    scale: float | None = None,
    dropout: float = 0.0,
    causal: bool = False,
    is_test: bool = False,
) -> Tensor:
    """Inputs are `[tokens, heads, size]`, and the offsets divide them into sequences."""
    options: dict[str, Any] = {"dropout": dropout, "causal": causal, "is_test": is_test, "scale": scale}
    spans = zip(pairwise(q_offsets.tolist()), pairwise(k_offsets.tolist()))
    parts = [
        flash_attn(q[None, a:b], k[None, c:d], v[None, c:d], None, **options)[0] for (a, b), (c, d) in spans
    ]
    return torch.cat(parts, 1)[0]


@op(
    "variable_length_memory_efficient_attention",
    "query key value seq_lens kv_seq_lens mask? -> out",
    dtypes=FLOAT,
)
def variable_length_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_lengths: Tensor,
    k_lengths: Tensor,
    mask: Tensor | None,
    *,
    scale: float | None = None,
    causal: bool = False,
) -> Tensor:
    """Inputs are `[batch, heads, time, size]`. Rows past a query's length are zeros."""
    rows, columns = torch.arange(q.shape[2], device=q.device), torch.arange(k.shape[2], device=q.device)
    bias = q.new_zeros(()) if mask is None else mask[..., : len(rows), : len(columns)]
    bias = torch.where(columns < k_lengths.reshape(-1, 1, 1, 1), bias, -torch.inf)
    out, _ = flash_attn(
        q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), bias, causal=causal, scale=scale
    )
    return out.transpose(1, 2) * (rows.unsqueeze(1) < q_lengths.reshape(-1, 1, 1, 1))


@op(
    "sparse_attention",
    "Q K V Offset Columns KeyPaddingMask? AttnMask? -> Out",
    dtypes=FLOAT32_64,
    infer=like_first,
)
def sparse_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    offsets: Tensor,
    columns: Tensor,
    key_mask: Tensor | None,
    mask: Tensor | None,
) -> Tensor:
    """Each head attends to the places of a CSR pattern. A mask hides the places where it is 0."""
    size = q.shape[2]
    places = (
        torch.arange(columns.shape[2], dtype=offsets.dtype, device=q.device).expand_as(columns).contiguous()
    )
    rows = torch.searchsorted(offsets.contiguous(), places, right=True) - 1
    pattern = q.new_zeros(*q.shape[:2], (size + 1) * size, dtype=torch.bool).scatter(
        2, rows * size + columns, True
    )
    keep = pattern.unflatten(2, (size + 1, size))[:, :, :size]
    if key_mask is not None:
        keep = keep & (key_mask != 0)[:, None, None]
    return F.scaled_dot_product_attention(q, k, v, keep if mask is None else keep & (mask != 0))


@op("fused_softmax_mask", "X Mask -> Out", dtypes=FLOAT, no_grad="Mask", infer=like_first)
def fused_softmax_mask(x: Tensor, mask: Tensor) -> Tensor:
    return torch.softmax(x + mask.detach(), -1).to(x.dtype)


@op("fused_softmax_mask_upper_triangle", "X -> Out", dtypes=FLOAT, infer=like_first)
def fused_softmax_mask_upper_triangle(x: Tensor) -> Tensor:
    return torch.softmax(x.masked_fill(_future(x.shape[-2], x.shape[-1], x.device), -torch.inf), -1)


@op("rotary_embedding", "X Sin? Cos? Positions? -> Out", dtypes=FLOAT, no_grad="Sin Cos", infer=like_first)
def rotary_embedding(
    x: Tensor,
    sin: Tensor | None,
    cos: Tensor | None,
    positions: Tensor | None,
    *,
    neighbours: bool = True,
    time_major: bool = False,
    base: float = 10000.0,
) -> Tensor:
    """Turn the pairs of `[batch, time, heads, size]`: neighbours, or else the two halves of the last axis."""
    x = x.transpose(0, 1) if time_major else x
    size, wide = x.shape[3], torch.promote_types(x.dtype, torch.float32)
    if positions is None:
        positions = torch.arange(x.shape[1], device=x.device).unsqueeze(0)
    if sin is None or cos is None:
        exponents = torch.arange(size, device=x.device) // 2 * 2
        angles = positions.unsqueeze(2) * base ** (-exponents.to(wide) / size)
        sin, cos = angles.sin(), angles.cos()
    else:
        sin, cos = (table.detach().reshape(-1, size)[positions].to(wide) for table in (sin, cos))
    if neighbours:
        turned = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
    else:
        turned = torch.cat([-x[..., size // 2 :], x[..., : size // 2]], -1)
    out = (x * cos.unsqueeze(2) + turned * sin.unsqueeze(2)).to(x.dtype)
    return out.transpose(0, 1) if time_major else out
