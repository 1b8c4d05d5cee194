"""The Transformer's encoder and decoder."""

import math
from collections.abc import Callable
from typing import Any

from .. import tensor as T
from .._core.tensor import Tensor
from . import functional as F
from .attention import MultiHeadAttention, _convert_attention_mask, _convert_param_attr_to_list
from .base_layer import Layer, OwnLayer
from .container import LayerList
from .dense import Linear
from .dropout import Dropout
from .norm import LayerNorm

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]


class _Block(Layer):
    """Some attentions and then a feed-forward network, each with a residual connection and a norm."""

    _attentions: tuple[str, ...]
    self_attn: Any = OwnLayer()
    linear1: Any = OwnLayer()
    linear2: Any = OwnLayer()
    dropout: Any = OwnLayer()
    norm1: Any = OwnLayer()
    norm2: Any = OwnLayer()
    dropout1: Any = OwnLayer()
    dropout2: Any = OwnLayer()

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        # A stack builds its further layers from these. A subclass may have set its own, or may lack the last.
        config = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        if layer_norm_eps == 1e-5:
            del config["layer_norm_eps"]
        super().__init__()
        self._config = config
        assert dim_feedforward > 0, f"dim_feedforward must be positive, not {dim_feedforward}."
        self.normalize_before, parts = normalize_before, len(self._attentions) + 1
        weights, biases = (_convert_param_attr_to_list(attr, parts) for attr in (weight_attr, bias_attr))
        rate = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._attentions, weights, biases):
            setattr(self, name, MultiHeadAttention(d_model, nhead, rate, weight_attr=weight, bias_attr=bias))
        self.linear1 = Linear(d_model, dim_feedforward, weights[-1], biases[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[-1], biases[-1])
        for i in range(1, parts + 1):
            setattr(self, f"norm{i}", LayerNorm(d_model, layer_norm_eps))
        for i in range(1, parts + 1):
            setattr(self, f"dropout{i}", Dropout(dropout))
        self.activation = getattr(F, activation)

    def _residual(self, part: int, x: Tensor, compute: Callable[[Tensor], Any]) -> tuple[Tensor, Any]:
        """One part's result, and the cache that `compute` returned beside its own."""
        norm, dropout = getattr(self, f"norm{part}"), getattr(self, f"dropout{part}")
        out = compute(norm(x) if self.normalize_before else x)
        out, cache = (out[0], out[-1]) if isinstance(out, tuple) else (out, None)
        out = x + dropout(out)
        return out if self.normalize_before else norm(out), cache

    def _feed_forward(self, x: Tensor) -> Tensor:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


class TransformerEncoderLayer(_Block):
    _attentions = ("self_attn",)

    def forward(self, src: Tensor, src_mask: Any = None, cache: Any = None) -> Any:
        out, new_cache = self._residual(1, src, lambda x: self.self_attn(x, x, x, src_mask, cache))
        out, _ = self._residual(2, out, self._feed_forward)
        return out if cache is None else (out, new_cache)

    def gen_cache(self, src: Tensor) -> Any:
        return self.self_attn.gen_cache(src, type=self.self_attn.Cache)


class TransformerDecoderLayer(_Block):
    _attentions = ("self_attn", "cross_attn")

    def forward(
        self, tgt: Tensor, memory: Tensor, tgt_mask: Any = None, memory_mask: Any = None, cache: Any = None
    ) -> Any:
        growing, fixed = (None, None) if cache is None else cache
        out, growing = self._residual(1, tgt, lambda x: self.self_attn(x, x, x, tgt_mask, growing))
        out, fixed = self._residual(2, out, lambda x: self.cross_attn(x, memory, memory, memory_mask, fixed))
        out, _ = self._residual(3, out, self._feed_forward)
        return out if cache is None else (out, (growing, fixed))

    def gen_cache(self, memory: Tensor) -> Any:
        growing = self.self_attn.gen_cache(memory, type=self.self_attn.Cache)
        return growing, self.cross_attn.gen_cache(memory, memory, type=self.cross_attn.StaticCache)


class _Stack(Layer):
    """The given layer, then fresh ones with the same options."""

    def __init__(self, first: Any, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        self.layers = LayerList(type(first)(**first._config) if i else first for i in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def _through(self, x: Tensor, cache: Any, *inputs: Tensor, **masks: Any) -> Any:
        masks, caches = {name: _convert_attention_mask(mask, x.dtype) for name, mask in masks.items()}, []
        for i, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *inputs, **masks)
            else:
                x, new_cache = layer(x, *inputs, **masks, cache=cache[i])
                caches.append(new_cache)
        x = x if self.norm is None else self.norm(x)
        return x if cache is None else (x, caches)


class TransformerEncoder(_Stack):
    def __init__(self, encoder_layer: Any, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Tensor, src_mask: Any = None, cache: Any = None) -> Any:
        return self._through(src, cache, src_mask=src_mask)

    def gen_cache(self, src: Tensor) -> list[Any]:
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    def __init__(self, decoder_layer: Any, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self, tgt: Tensor, memory: Tensor, tgt_mask: Any = None, memory_mask: Any = None, cache: Any = None
    ) -> Any:
        return self._through(tgt, cache, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def gen_cache(self, memory: Tensor, do_zip: bool = False) -> list[Any]:
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches)) if do_zip else caches


def _for_block(attr: Any, is_decoder: bool) -> Any:
    """A list gives the attributes of self-attention, of cross-attention if it has three, and of the rest."""
    if not isinstance(attr, list | tuple):
        return attr
    assert 1 <= len(attr) <= 3, f"Expected 1 to 3 parameter attributes, not {len(attr)}."
    return [attr[0], attr[len(attr) == 3], attr[-1]] if is_decoder else [attr[0], attr[-1]]


class Transformer(Layer):
    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        options = (
            d_model,
            nhead,
            dim_feedforward,
            dropout,
            activation,
            attn_dropout,
            act_dropout,
            normalize_before,
        )
        if custom_encoder is None:
            encoding = TransformerEncoderLayer(
                *options, _for_block(weight_attr, False), _for_block(bias_attr, False)
            )
            custom_encoder = TransformerEncoder(encoding, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            decoding = TransformerDecoderLayer(
                *options, _for_block(weight_attr, True), _for_block(bias_attr, True)
            )
            custom_decoder = TransformerDecoder(decoding, num_decoder_layers, LayerNorm(d_model))
        self.encoder, self.decoder, self.d_model, self.nhead = custom_encoder, custom_decoder, d_model, nhead

    def forward(
        self, src: Tensor, tgt: Tensor, src_mask: Any = None, tgt_mask: Any = None, memory_mask: Any = None
    ) -> Tensor:
        masks = src_mask, tgt_mask, memory_mask
        src_mask, tgt_mask, memory_mask = (_convert_attention_mask(mask, src.dtype) for mask in masks)
        return self.decoder(
            tgt, self.encoder(src, src_mask=src_mask), tgt_mask=tgt_mask, memory_mask=memory_mask
        )

    def generate_square_subsequent_mask(self, length: Any) -> Tensor:
        """A mask that hides later positions."""
        return T.triu(T.full([length, length], -math.inf), 1)
