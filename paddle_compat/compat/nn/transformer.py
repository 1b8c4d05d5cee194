"""Multi-head attention with torch's arguments."""

from typing import Any

from ... import tensor as T
from ..._core.checks import require
from ..._core.dtype import VarType
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn import Layer
from ...nn.initializer import XavierNormal, XavierUniform
from .functional import linear, pad
from .layers import Linear

__all__ = ["MultiheadAttention"]


class MultiheadAttention(Layer):
    """Inputs are `[time, batch, size]` unless `batch_first`. A boolean mask hides the places where it is True."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        require(embed_dim % num_heads == 0, f"embed_dim {embed_dim} is no multiple of num_heads {num_heads}.")
        self.embed_dim, self.kdim, self.vdim = embed_dim, kdim or embed_dim, vdim or embed_dim
        self.num_heads, self.head_dim, self.dropout = num_heads, embed_dim // num_heads, dropout
        self.batch_first, self.add_bias_kv, self.add_zero_attn = batch_first, add_bias_kv, add_zero_attn

        def make(shape: list[int], initializer: Any = None) -> Any:
            return self.create_parameter(shape, None, dtype, initializer is None, initializer, device=device)

        packed = self.kdim == self.vdim == embed_dim
        for name, inputs in (("in", embed_dim), ("q", embed_dim), ("k", self.kdim), ("v", self.vdim)):
            used, outputs = packed == (name == "in"), embed_dim * (3 if packed else 1)
            setattr(self, f"{name}_proj_weight", make([outputs, inputs], XavierUniform()) if used else None)
            setattr(self, f"{name}_proj_bias", make([outputs]) if used and bias else None)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        self.bias_k, self.bias_v = (
            make([1, 1, embed_dim], XavierNormal()) if add_bias_kv else None for _ in "kv"
        )

    def _projections(self) -> list[tuple[Tensor, Any]]:
        if self.in_proj_weight is None:
            return [
                (getattr(self, f"{name}_proj_weight"), getattr(self, f"{name}_proj_bias")) for name in "qkv"
            ]
        biases = [None] * 3 if self.in_proj_bias is None else T.split(self.in_proj_bias, 3)
        return list(zip(T.split(self.in_proj_weight, 3), biases))

    def _mask(self, q: Tensor, key_padding_mask: Tensor | None, attn_mask: Tensor | None) -> Tensor | None:
        """What to add to the scores. The keys that this layer appends are never hidden."""
        masks = [] if key_padding_mask is None else [T.reshape(key_padding_mask, [q.shape[0], 1, 1, -1])]
        if attn_mask is not None:
            masks.append(
                T.unflatten(attn_mask, 0, [-1, self.num_heads]) if attn_mask.ndim == 3 else attn_mask
            )
        terms = [
            T.masked_fill(T.zeros_like(mask, q.dtype), mask, T.finfo(q.dtype).min / 2)
            if mask.dtype is VarType.BOOL
            else mask.astype(q.dtype)
            for mask in masks
        ]
        return pad(sum(terms[1:], terms[0]), [0, self.add_bias_kv + self.add_zero_attn]) if terms else None

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        batched, inputs = query.ndim == 3, [query, key, value]
        if not (batched and self.batch_first):
            inputs = [T.swapaxes(x, 0, 1) if batched else T.unsqueeze(x, 0) for x in inputs]
        q, k, v = (linear(x, *weights) for x, weights in zip(inputs, self._projections()))
        if is_causal and attn_mask is None:
            attn_mask = T.triu(T.ones([q.shape[1], k.shape[1]], "bool"), 1)
        if self.add_bias_kv:
            k, v = (
                T.concat([x, T.tile(row, [x.shape[0], 1, 1])], 1)
                for x, row in ((k, self.bias_k), (v, self.bias_v))
            )
        if self.add_zero_attn:
            k, v = pad(k, [0, 0, 0, 1]), pad(v, [0, 0, 0, 1])
        q, k, v = (T.unflatten(x, 2, [self.num_heads, self.head_dim]) for x in (q, k, v))
        mask, dropout = self._mask(q, key_padding_mask, attn_mask), self.dropout * self.training
        out, weights = ops.flash_attn(q, k, v, mask, dropout=dropout, all_outputs=need_weights)
        out = self.out_proj(T.flatten(out, 2))
        if need_weights and average_attn_weights:
            weights = T.mean(weights, 1)
        if not batched:
            return out[0], weights[0] if need_weights else None
        return out if self.batch_first else T.swapaxes(out, 0, 1), weights
