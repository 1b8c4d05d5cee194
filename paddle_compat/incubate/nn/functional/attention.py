"""Attention for language models."""

from typing import Any

from .... import tensor as T
from ...._core.tensor import Tensor
from ...._graph.storage import write_to
from ...._ops import ops
from .pointwise import plus, refuse

__all__ = [
    "blha_get_max_len",
    "fused_dot_product_attention",
    "fused_partial_rope",
    "fused_rotary_position_embedding",
    "masked_multihead_attention",
    "variable_length_memory_efficient_attention",
]


def fused_rotary_position_embedding(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    sin: Tensor | None = None,
    cos: Tensor | None = None,
    position_ids: Tensor | None = None,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> tuple[Any, ...]:
    """Rotate each input by position. Paddle's "neox" style pairs neighbours, and the other pairs halves."""
    if (sin is None or cos is None) and not use_neox_rotary_style:
        raise ValueError("use_neox_rotary_style=False needs sin and cos.")
    attrs: dict[str, Any] = {
        "neighbours": use_neox_rotary_style,
        "time_major": time_major,
        "base": rotary_emb_base,
    }
    return tuple(
        None if x is None else ops.rotary_embedding(x, sin, cos, position_ids, **attrs) for x in (q, k, v)
    )


def fused_partial_rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotate the last `cos.shape[-1]` features. They are paired as neighbours, and come out as two halves."""
    kept = x.shape[-1] - cos.shape[-1]
    even, odd = x[..., kept::2], x[..., kept + 1 :: 2]
    rotated = T.concat([even, odd], -1) * cos + T.concat([-odd, even], -1) * sin
    return T.concat([x[..., :kept], rotated], -1)


def fused_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scaling_factor: float | None = None,
    training: bool = True,
    name: str | None = None,
) -> Tensor:
    return ops.flash_attn(
        query,
        key,
        value,
        attn_mask,
        dropout=dropout_p,
        causal=is_causal,
        is_test=not training,
        scale=scaling_factor,
    )[0]


def blha_get_max_len(
    seq_lens_encoder: Tensor, seq_lens_decoder: Tensor, batch_size: Tensor
) -> tuple[Tensor, ...]:
    """The longest of each, among as many sequences as `batch_size` has rows."""
    count = batch_size.shape[0]
    return tuple(T.reshape(T.max(T.flatten(x)[:count]), [1]) for x in (seq_lens_encoder, seq_lens_decoder))


def variable_length_memory_efficient_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    seq_lens: Tensor,
    kv_seq_lens: Tensor,
    mask: Tensor | None = None,
    scale: float | None = None,
    causal: bool = False,
    pre_cache_length: int = 0,
) -> Tensor:
    """Attention over padded `[batch, heads, time, size]`."""
    refuse(pre_cache_length=pre_cache_length != 0)
    return ops.variable_length_memory_efficient_attention(
        query, key, value, seq_lens, kv_seq_lens, mask, scale=scale, causal=causal
    )


def masked_multihead_attention(
    x: Tensor,
    cache_kv: Any = None,
    bias: Tensor | None = None,
    src_mask: Any = None,
    cum_offsets: Tensor | None = None,
    sequence_lengths: Tensor | None = None,
    rotary_tensor: Tensor | None = None,
    beam_cache_offset: Tensor | None = None,
    qkv_out_scale: Tensor | None = None,
    out_shift: Tensor | None = None,
    out_smooth: Tensor | None = None,
    seq_len: int = 1,
    rotary_emb_dims: int = 0,
    use_neox_rotary_style: bool = False,
    compute_dtype: str = "default",
    out_scale: float = -1,
    quant_round_type: int = 1,
    quant_max_bound: float = 127.0,
    quant_min_bound: float = -127.0,
) -> tuple[Tensor, Tensor]:
    """One decoding step. `x` is `[batch, 3 * heads * size]`, and the cache `[2, batch, heads, time, size]`.

    The new key and value go into the cache at `sequence_lengths`, or else at the mask's last place.
    """
    refuse(
        cum_offsets=cum_offsets is not None,
        rotary_emb_dims=rotary_emb_dims != 0,
        beam_cache_offset=beam_cache_offset is not None,
        qkv_out_scale=qkv_out_scale is not None,
        out_shift=out_shift is not None,
        out_smooth=out_smooth is not None,
        out_scale=out_scale > 0,
    )
    if sequence_lengths is None:
        sequence_lengths = T.full([x.shape[0]], src_mask.shape[-1] - 1, "int64")
    _, _, heads, room, size = cache_kv.shape
    qkv = T.transpose(plus(T.reshape(x, [-1, 3, heads, size]), bias), [1, 0, 2, 3])
    query, new = T.split(T.unsqueeze(qkv, 3), [1, 2])
    here = T.reshape(T.arange(room), [-1, 1]) == T.reshape(sequence_lengths.astype("int64"), [-1, 1, 1, 1])
    write_to(cache_kv, T.where(here, new, cache_kv))
    keys, values = T.unbind(cache_kv if src_mask is None else cache_kv[:, :, :, : src_mask.shape[-1]])
    lengths = sequence_lengths + 1
    out = variable_length_memory_efficient_attention(query[0], keys, values, lengths, lengths, src_mask)
    return T.flatten(out, 1), cache_kv
