"""Multi-head attention."""

import copy
from collections import namedtuple
from typing import Any

from .. import tensor as T
from .._core.dtype import FLOAT, torch_dtype
from .._core.tensor import Tensor
from .._ops import ops
from . import functional as F
from .base_layer import Layer, OwnLayer
from .dense import Linear
from .parameters import ParamAttr
from .recurrent.cells import size_of

__all__ = ["MultiHeadAttention"]


def _convert_attention_mask(attn_mask: Any, dtype: Any) -> Any:
    """A mask to add to the scores. A boolean or integer mask hides the places where it is 0."""
    if attn_mask is None or attn_mask.dtype == dtype:
        return attn_mask
    mask = attn_mask.astype(dtype)
    return mask if torch_dtype(attn_mask.dtype) in FLOAT else (mask - 1) * 1e9


def _convert_param_attr_to_list(param_attr: Any, n: int) -> list[Any]:
    """An attribute for each of `n` sublayers. Copies of a named one are numbered."""
    attr = ParamAttr._to_attr(param_attr)
    if isinstance(attr, list):
        assert len(attr) == n, f"Expected {n} parameter attributes, not {len(attr)}."
        return attr
    attrs = [copy.copy(attr) for _ in range(n)]
    for i, each in enumerate(attrs):
        if attr and attr.name:
            each.name = f"{attr.name}_{i}"
    return attrs


class MultiHeadAttention(Layer):
    #: The keys and values so far, `[batch, heads, time, size]`, which each call extends.
    Cache = namedtuple("Cache", "k v")
    #: Keys and values that are computed once, as for an encoder's output.
    StaticCache = namedtuple("StaticCache", "k v")
    q_proj: Any = OwnLayer()
    k_proj: Any = OwnLayer()
    v_proj: Any = OwnLayer()
    out_proj: Any = OwnLayer()

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        assert embed_dim > 0 and num_heads > 0 and embed_dim % num_heads == 0, (
            f"embed_dim must be a positive multiple of num_heads, not {embed_dim} and {num_heads}."
        )
        self.embed_dim, self.kdim, self.vdim = embed_dim, kdim or embed_dim, vdim or embed_dim
        self.num_heads, self.head_dim = num_heads, embed_dim // num_heads
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(width, embed_dim, weight_attr, bias_attr)
            for width in (embed_dim, self.kdim, self.vdim, embed_dim)
        )

    def _heads(self, x: Tensor) -> Tensor:
        return T.transpose(T.reshape(x, [0, 0, self.num_heads, self.head_dim]), [0, 2, 1, 3])

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        return self._heads(self.k_proj(key)), self._heads(self.v_proj(value))

    def gen_cache(self, key: Tensor, value: Any = None, type: Any = Cache) -> Any:
        """A StaticCache of the projected inputs, or a Cache: empty, or of the given projections."""
        if type is MultiHeadAttention.StaticCache:
            return self.StaticCache(*self.compute_kv(key, value))
        if value is None:
            key, value = (
                T.zeros([size_of(key, 0), self.num_heads, 0, self.head_dim], key.dtype) for _ in "kv"
            )
        return self.Cache(key, value)

    def _prepare_qkv(self, query: Tensor, key: Tensor, value: Tensor, cache: Any = None) -> Any:
        q = self._heads(self.q_proj(query))
        k, v = cache if isinstance(cache, self.StaticCache) else self.compute_kv(key, value)
        if isinstance(cache, self.Cache):
            k, v = cache = self.Cache(T.concat([cache.k, k], 2), T.concat([cache.v, v], 2))
        return (q, k, v) if cache is None else (q, k, v, cache)

    def _attend(self, q: Tensor, k: Tensor, v: Tensor, mask: Any) -> tuple[Tensor, Any]:
        """The result, `[batch, time, heads, size]`, and the weights if they were computed."""
        swap = [0, 2, 1, 3]
        # Elsewhere Paddle's own ops are kept: they can be exported, and differentiated twice.
        if not (self.need_weights or q._is_variable) and q.place.is_gpu_place():
            q, k, v = (T.transpose(x, swap) for x in (q, k, v))
            mask = _convert_attention_mask(mask, q.dtype)
            return ops.flash_attn(q, k, v, mask, dropout=self.dropout, is_test=not self.training)
        scores = ops.matmul_v2(q * self.head_dim**-0.5, k, trans_y=True)
        if mask is not None:
            scores = scores + _convert_attention_mask(mask, scores.dtype)
        weights = F.dropout(F.softmax(scores), self.dropout, training=self.training)
        return T.transpose(ops.matmul_v2(weights, v), swap), weights

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Any = None,
        cache: Any = None,
    ) -> Any:
        """The result, then the weights if `need_weights`, then the cache if one was given."""
        q, k, v, *caches = self._prepare_qkv(
            query, query if key is None else key, query if value is None else value, cache
        )
        out, weights = self._attend(q, k, v, attn_mask)
        out = self.out_proj(T.reshape(out, [0, 0, self.num_heads * self.head_dim]))
        extras = [weights, *caches] if self.need_weights else caches
        return (out, *extras) if extras else out
