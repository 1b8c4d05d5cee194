"""Fused attention, over `[batch, time, heads, size]`. Programs import these functions by this module's path."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from ... import tensor as T
from ..._core.checks import require
from ..._core.tensor import Tensor
from ..._ops import ops

__all__ = [
    "flash_attention_v3_varlen",
    "flash_attn_qkvpacked",
    "flash_attn_unpadded",
    "flash_attn_varlen_qkvpacked",
    "flashmask_attention",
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
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
) -> Tensor:
    """A boolean mask keeps the places where it is True, and any other is added to the scores."""
    heads = query.shape[-2], key.shape[-2], value.shape[-2]
    require(
        enable_gqa or len({*heads}) == 1,
        f"Without enable_gqa the numbers of heads must agree, but are {heads}.",
    )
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


def _window_bounds(key: Tensor, window_size: int | tuple[int, int], causal: bool) -> Tensor:
    back, ahead = (window_size, window_size) if isinstance(window_size, int) else window_size
    column = T.arange(key.shape[1], dtype="int32")
    return T.stack([column + back + 1] if causal else [column + back + 1, column - ahead], -1)[None, None]


def flashmask_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    startend_row_indices: Tensor | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: int | tuple[int, int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
    block_mask: Tensor | None = None,
) -> Any:
    """`startend_row_indices` is `[batch, heads, keys, n]`, and gives the queries that can't see each key.

    If causal, they are those from a start on, or up to an end. Otherwise they are those from a start on and
    those before an end, or two runs with a start and an end each.
    """
    _refuse_fixed_seed(fixed_seed_offset, dropout, training)
    if return_seed_offset or block_mask is not None:
        raise NotImplementedError(
            f"{'return_seed_offset' if return_seed_offset else 'block_mask'} is not supported."
        )
    if window_size is not None:
        require(startend_row_indices is None, "window_size and startend_row_indices can't both be given.")
        startend_row_indices = _window_bounds(key, window_size, causal)
    if startend_row_indices is not None:
        shape = list(startend_row_indices.shape)
        require(
            len(shape) == 4 and shape[2] == key.shape[1],
            f"startend_row_indices must be [batch, heads, {key.shape[1]}, n], not {shape}.",
        )
    out, sums = ops.flashmask_attention(
        query,
        key,
        value,
        startend_row_indices,
        dropout=dropout,
        causal=causal,
        is_test=not training,
        scale=softmax_scale,
        all_outputs=return_softmax_lse,
    )
    return [out, sums] if return_softmax_lse else out


def flash_attention_v3_varlen(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    *,
    softmax_scale: float | None = None,
    causal: bool = False,
) -> tuple[Tensor, Tensor]:
    """As `flash_attn_unpadded`, with the log of each `[head, token]`'s sum of weights."""
    spans = zip(pairwise(cu_seqlens_q.tolist()), pairwise(cu_seqlens_k.tolist()))
    options: dict[str, Any] = {"causal": causal, "softmax_scale": softmax_scale, "return_softmax_lse": True}
    outs, sums = zip(
        *(
            flashmask_attention(query[None, a:b], key[None, c:d], value[None, c:d], **options)
            for (a, b), (c, d) in spans
        )
    )
    return T.concat(outs, 1)[0], T.concat(sums, 2)[0]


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
