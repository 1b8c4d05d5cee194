"""Fused attention, over `[batch, time, heads, size]`. Programs import these functions by this module's path."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ... import tensor as T
from ..._core.tensor import Tensor
from ..._ops import ops

__all__ = [
    "flash_attn_qkvpacked",
    "flash_attn_unpadded",
    "flash_attn_varlen_qkvpacked",
    "scaled_dot_product_attention",
    "sdp_kernel",
    "sparse_attention",
]


@contextmanager
def sdp_kernel(
    enable_math: bool = False, enable_flash: bool = True, enable_mem_efficient: bool = True
) -> Iterator[None]:
    """Paddle's choice among attention kernels. Here torch chooses."""
    yield


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    name: str | None = None,
    *,
    scale: float | None = None,
) -> Tensor:
    """A boolean mask keeps the places where it is True, and any other is added to the scores."""
    if query.ndim == 3:
        q, k, v = (T.unsqueeze(x, 0) for x in (query, key, value))
        return scaled_dot_product_attention(q, k, v, attn_mask, dropout_p, is_causal, training, scale=scale)[
            0
        ]
    return ops.flash_attn(
        query, key, value, attn_mask, dropout=dropout_p, causal=is_causal, is_test=not training, scale=scale
    )[0]


def _refuse_fixed_seed(fixed_seed_offset: Any, dropout: float, training: bool) -> None:
    if fixed_seed_offset is not None and dropout and training:
        raise NotImplementedError("fixed_seed_offset is not supported. paddle.seed makes dropout repeat.")


def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
) -> tuple[Tensor, Tensor | None]:
    """The result, and the attention weights or None."""
    _refuse_fixed_seed(fixed_seed_offset, dropout, training)
    out, weights = ops.flash_attn(
        query,
        key,
        value,
        dropout=dropout,
        causal=causal,
        is_test=not training,
        scale=softmax_scale,
        all_outputs=return_softmax,
    )
    return out, weights if return_softmax else None


def flash_attn_unpadded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, None]:
    """Attention within the sequences that offsets mark in `[tokens, heads, size]`."""
    _refuse_fixed_seed(fixed_seed_offset, dropout, training)
    if return_softmax:
        raise NotImplementedError("return_softmax is not supported for unpadded sequences.")
    out = ops.flash_attn_unpadded(
        query,
        key,
        value,
        cu_seqlens_q,
        cu_seqlens_k,
        scale=scale,
        dropout=dropout,
        causal=causal,
        is_test=not training,
    )
    return out, None


def _refuse_groups(qkv: Tensor) -> None:
    if qkv.shape[-3] != 3:
        raise NotImplementedError(
            "Packed grouped-query heads are not supported: pass the three tensors apart."
        )


def flash_attn_qkvpacked(
    qkv: Tensor, dropout: float = 0.0, causal: bool = False, return_softmax: bool = False, **options: Any
) -> tuple[Tensor, Tensor | None]:
    """`flash_attention` of `[batch, time, 3, heads, size]`."""
    _refuse_groups(qkv)
    query, key, value = T.unbind(qkv, 2)
    return flash_attention(query, key, value, dropout, causal, return_softmax, **options)


def flash_attn_varlen_qkvpacked(
    qkv: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    varlen_padded: bool = True,
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, None]:
    """`flash_attn_unpadded` of `[tokens, 3, heads, size]`."""
    _refuse_groups(qkv)
    if varlen_padded:
        raise NotImplementedError("varlen_padded=True is not supported: leave the padding out.")
    query, key, value = T.unbind(qkv, 1)
    sequences = cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k
    return flash_attn_unpadded(
        query,
        key,
        value,
        *sequences,
        scale,
        dropout,
        causal,
        return_softmax,
        fixed_seed_offset,
        training=training,
    )


def sparse_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_csr_offset: Tensor,
    sparse_csr_columns: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Attention over `[batch, heads, time, size]`, at the places of a CSR pattern."""
    return ops.sparse_attention(
        query, key, value, sparse_csr_offset, sparse_csr_columns, key_padding_mask, attn_mask
    )
