"""The parts of a Transformer as single calls."""

from collections.abc import Sequence
from typing import Any

from .... import tensor as T
from ...._core.checks import check_choice
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn import functional as F
from .pointwise import normalized, plus, refuse

__all__ = ["fused_ec_moe", "fused_feedforward", "fused_multi_head_attention", "fused_multi_transformer"]


def fused_feedforward(
    x: Tensor,
    linear1_weight: Tensor,
    linear2_weight: Tensor,
    linear1_bias: Tensor | None = None,
    linear2_bias: Tensor | None = None,
    ln1_scale: Tensor | None = None,
    ln1_bias: Tensor | None = None,
    ln2_scale: Tensor | None = None,
    ln2_bias: Tensor | None = None,
    dropout1_rate: float = 0.5,
    dropout2_rate: float = 0.5,
    activation: str = "relu",
    ln1_epsilon: float = 1e-5,
    ln2_epsilon: float = 1e-5,
    pre_layer_norm: bool = False,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    name: str | None = None,
) -> Tensor:
    """The first norm comes before the network if `pre_layer_norm`. Otherwise the second comes after it."""
    refuse(ring_id=ring_id != -1)
    check_choice(activation, "activation", ("relu", "gelu"))
    out = normalized(x, ln1_scale, ln1_bias, ln1_epsilon) if pre_layer_norm else x
    out = getattr(F, activation)(F.linear(out, linear1_weight, linear1_bias))
    out = F.linear(F.dropout(out, dropout1_rate, None, training, mode), linear2_weight, linear2_bias)
    out = plus(F.dropout(out, dropout2_rate, None, training, mode), x if add_residual else None)
    return out if pre_layer_norm else normalized(out, ln2_scale, ln2_bias, ln2_epsilon)


def _projected(
    x: Tensor, weight: Tensor, bias: Tensor | None, heads: int, outputs_first: bool
) -> list[Tensor]:
    """Queries, keys and values, each `[batch, heads, time, size]`."""
    matrix = T.flatten(weight, 0, -2) if outputs_first else T.flatten(weight, 1)
    out = plus(ops.matmul_v2(x, matrix, trans_y=outputs_first), None if bias is None else T.flatten(bias))
    out = T.reshape(out, [0, 0, 3, heads, out.shape[-1] // (3 * heads)])
    return T.unbind(T.transpose(out, [2, 0, 3, 1, 4]))


def _attended(q: Tensor, k: Tensor, v: Tensor, mask: Any, rate: float, training: bool, mode: str) -> Tensor:
    q, k, v = (T.transpose(x, [0, 2, 1, 3]) for x in (q, k, v))
    out = T.flatten(F.scaled_dot_product_attention(q, k, v, mask, rate, training=training), 2)
    return out * (1 - rate) if mode == "downscale_in_infer" else out


def fused_multi_head_attention(
    x: Tensor,
    qkv_weight: Tensor,
    linear_weight: Tensor,
    pre_layer_norm: bool = False,
    pre_ln_scale: Tensor | None = None,
    pre_ln_bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    pre_ln_epsilon: float = 1e-5,
    qkv_bias: Tensor | None = None,
    linear_bias: Tensor | None = None,
    cache_kv: Tensor | None = None,
    attn_mask: Tensor | None = None,
    dropout_rate: float = 0.5,
    attn_dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-5,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    num_heads: int = -1,
    transpose_qkv_wb: bool = False,
    name: str | None = None,
) -> Any:
    """Self-attention. `qkv_weight` is `[3, heads, size, width]`, or `[width, 3 * width]` if transposed."""
    refuse(ring_id=ring_id != -1)
    if x.ndim != 3 or (transpose_qkv_wb and num_heads <= 0):
        raise ValueError("x must have 3 dimensions, and transpose_qkv_wb needs num_heads.")
    out = normalized(x, pre_ln_scale, pre_ln_bias, pre_ln_epsilon) if pre_layer_norm else x
    heads = num_heads if transpose_qkv_wb else qkv_weight.shape[1]
    q, k, v = _projected(out, qkv_weight, qkv_bias, heads, not transpose_qkv_wb)
    if cache_kv is not None:
        cache_kv = T.concat([cache_kv, T.stack([k, v])], 3)
        k, v = T.unbind(cache_kv)
    out = F.linear(
        _attended(q, k, v, attn_mask, attn_dropout_rate, training, mode), linear_weight, linear_bias
    )
    out = plus(F.dropout(out, dropout_rate, None, training, mode), x if add_residual else None)
    out = out if pre_layer_norm else normalized(out, ln_scale, ln_bias, ln_epsilon)
    return out if cache_kv is None else (out, cache_kv)


def fused_multi_transformer(
    x: Tensor,
    ln_scales: Sequence[Tensor],
    ln_biases: Any,
    qkv_weights: Sequence[Tensor],
    qkv_biases: Any,
    linear_weights: Sequence[Tensor],
    linear_biases: Any,
    ffn_ln_scales: Sequence[Tensor],
    ffn_ln_biases: Any,
    ffn1_weights: Sequence[Tensor],
    ffn1_biases: Any,
    ffn2_weights: Sequence[Tensor],
    ffn2_biases: Any,
    pre_layer_norm: bool = True,
    epsilon: float = 1e-5,
    cache_kvs: Sequence[Tensor] | None = None,
    pre_caches: Any = None,
    seq_lens: Any = None,
    rotary_embs: Any = None,
    time_step: Tensor | None = None,
    attn_mask: Tensor | None = None,
    dropout_rate: float = 0.0,
    rotary_emb_dims: int = 0,
    activation: str = "gelu",
    training: bool = False,
    mode: str = "upscale_in_train",
    trans_qkvw: bool = True,
    ring_id: int = -1,
    name: str | None = None,
) -> Any:
    """A stack of Transformer layers. Keys and values go into the caches in place, from `time_step` on."""
    refuse(
        pre_caches=pre_caches is not None,
        seq_lens=seq_lens is not None,
        rotary_emb_dims=rotary_emb_dims != 0,
        ring_id=ring_id != -1,
    )

    def at(tensors: Any, i: int) -> Any:
        return tensors[i] if tensors else None

    for i, weight in enumerate(qkv_weights):
        out = normalized(x, ln_scales[i], at(ln_biases, i), epsilon) if pre_layer_norm else x
        q, k, v = _projected(out, weight, at(qkv_biases, i), weight.shape[1 if trans_qkvw else 2], trans_qkvw)
        if cache_kvs is not None:
            start = 0 if time_step is None else int(time_step)
            cache_kvs[i][:, :, :, start : start + k.shape[2]] = T.stack([k, v])
            k, v = T.unbind(cache_kvs[i][:, :, :, : start + k.shape[2]])
        mask = None if attn_mask is None else attn_mask[..., : k.shape[2]]
        out = F.linear(
            _attended(q, k, v, mask, dropout_rate, training, mode), linear_weights[i], at(linear_biases, i)
        )
        x = x + F.dropout(out, dropout_rate, None, training, mode)
        if not pre_layer_norm:
            x = normalized(x, ln_scales[i], at(ln_biases, i), epsilon)
        linears = ffn1_weights[i], ffn2_weights[i], at(ffn1_biases, i), at(ffn2_biases, i)
        norm = ffn_ln_scales[i], at(ffn_ln_biases, i)
        x = fused_feedforward(
            x,
            *linears,
            *norm,
            *norm,
            dropout_rate,
            dropout_rate,
            activation,
            epsilon,
            epsilon,
            pre_layer_norm,
            training,
            mode,
        )
    return x if cache_kvs is None else (x, cache_kvs)


def fused_ec_moe(
    x: Tensor,
    gate: Tensor,
    bmm0_weight: Tensor,
    bmm0_bias: Tensor,
    bmm1_weight: Tensor,
    bmm1_bias: Tensor,
    act_type: str,
) -> Tensor:
    """Expert-choice routing: each expert takes its best sixteenth of a sequence, and adds its result to it."""
    check_choice(act_type, "act_type", ("gelu", "relu"))
    length = x.shape[1]
    _, chosen = T.topk(T.transpose(gate, [0, 2, 1]), length // 16)
    routes = F.one_hot(chosen, length).astype(x.dtype)  # [batch, experts, capacity, time]
    hidden = getattr(F, act_type)(F.linear(T.matmul(routes, T.unsqueeze(x, 1)), bmm0_weight, bmm0_bias))
    shares = routes * T.unsqueeze(T.transpose(F.softmax(gate), [0, 2, 1]), 2)
    return x + T.sum(ops.matmul_v2(shares, F.linear(hidden, bmm1_weight, bmm1_bias), trans_x=True), axis=1)
