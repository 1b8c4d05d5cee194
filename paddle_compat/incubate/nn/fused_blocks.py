"""The parts of a Transformer, with the parameter layouts of Paddle's fused kernels."""

from typing import Any

from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ...nn import Layer
from ...nn.attention import _convert_attention_mask, _convert_param_attr_to_list
from ...nn.function_layer import FunctionLayer
from ...nn.initializer import Constant
from . import functional as F
from .functional.pointwise import refuse

__all__ = [
    "FusedBiasDropoutResidualLayerNorm",
    "FusedDropoutAdd",
    "FusedEcMoe",
    "FusedFeedForward",
    "FusedMultiHeadAttention",
    "FusedMultiTransformer",
    "FusedTransformerEncoderLayer",
]


def _norm(layer: Layer, width: int, scale_attr: Any, bias_attr: Any, used: bool = True) -> tuple[Any, Any]:
    if not used:
        return None, None
    scale = layer.create_parameter([width], scale_attr, default_initializer=Constant(1.0))
    return scale, layer.create_parameter([width], bias_attr, is_bias=True)


def _affine(
    layer: Layer, shape: list[int], bias_shape: list[int], attr: Any, bias_attr: Any
) -> tuple[Any, Any]:
    return layer.create_parameter(shape, attr), layer.create_parameter(bias_shape, bias_attr, is_bias=True)


class FusedDropoutAdd(FunctionLayer, calls=F.fused_dropout_add):
    _prefix = ""


class FusedBiasDropoutResidualLayerNorm(Layer):
    def __init__(
        self,
        embed_dim: int,
        dropout_rate: float = 0.5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        epsilon: float = 1e-5,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.embed_dim, self.dropout_rate, self._epsilon = embed_dim, dropout_rate, epsilon
        self.linear_bias = self.create_parameter([embed_dim], bias_attr, is_bias=True)
        self.ln_scale, self.ln_bias = _norm(self, embed_dim, weight_attr, bias_attr)

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        return F.fused_bias_dropout_residual_layer_norm(
            x,
            residual,
            self.linear_bias,
            self.ln_scale,
            self.ln_bias,
            self.dropout_rate,
            self._epsilon,
            self.training,
        )


class FusedMultiHeadAttention(Layer):
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout_rate: float = 0.5,
        attn_dropout_rate: float = 0.5,
        kdim: int | None = None,
        vdim: int | None = None,
        normalize_before: bool = False,
        need_weights: bool = False,
        qkv_weight_attr: Any = None,
        qkv_bias_attr: Any = None,
        linear_weight_attr: Any = None,
        linear_bias_attr: Any = None,
        pre_ln_scale_attr: Any = None,
        pre_ln_bias_attr: Any = None,
        ln_scale_attr: Any = None,
        ln_bias_attr: Any = None,
        epsilon: float = 1e-5,
        nranks: int = 1,
        ring_id: int = -1,
        transpose_qkv_wb: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        refuse(need_weights=need_weights, nranks=nranks != 1, ring_id=ring_id != -1)
        assert embed_dim % num_heads == 0, f"{embed_dim} features don't divide among {num_heads} heads."
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.dropout_rate, self.attn_dropout_rate, self._epsilon = dropout_rate, attn_dropout_rate, epsilon
        self.normalize_before, self.transpose_qkv_wb = normalize_before, transpose_qkv_wb
        outputs = [3 * embed_dim] if transpose_qkv_wb else [3, num_heads, self.head_dim]
        shape = [embed_dim, *outputs] if transpose_qkv_wb else [*outputs, embed_dim]
        self.qkv_weight, self.qkv_bias = _affine(self, shape, outputs, qkv_weight_attr, qkv_bias_attr)
        self.linear_weight, self.linear_bias = _affine(
            self, [embed_dim, embed_dim], [embed_dim], linear_weight_attr, linear_bias_attr
        )
        self.pre_ln_scale, self.pre_ln_bias = _norm(
            self, embed_dim, pre_ln_scale_attr, pre_ln_bias_attr, normalize_before
        )
        self.ln_scale, self.ln_bias = _norm(
            self, embed_dim, ln_scale_attr, ln_bias_attr, not normalize_before
        )

    def forward(
        self, query: Tensor, key: Any = None, value: Any = None, attn_mask: Any = None, cache: Any = None
    ) -> Any:
        """Self-attention: as in Paddle, `key` and `value` aren't read."""
        norms = self.pre_ln_scale, self.pre_ln_bias, self.ln_scale, self.ln_bias, self._epsilon
        return F.fused_multi_head_attention(
            query,
            self.qkv_weight,
            self.linear_weight,
            self.normalize_before,
            *norms,
            self.qkv_bias,
            self.linear_bias,
            cache,
            _convert_attention_mask(attn_mask, query.dtype),
            self.dropout_rate,
            self.attn_dropout_rate,
            self._epsilon,
            self.training,
            num_heads=self.num_heads,
            transpose_qkv_wb=self.transpose_qkv_wb,
        )


class FusedFeedForward(Layer):
    def __init__(
        self,
        d_model: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        epsilon: float = 1e-5,
        activation: str = "relu",
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        linear1_weight_attr: Any = None,
        linear1_bias_attr: Any = None,
        linear2_weight_attr: Any = None,
        linear2_bias_attr: Any = None,
        ln1_scale_attr: Any = None,
        ln1_bias_attr: Any = None,
        ln2_scale_attr: Any = None,
        ln2_bias_attr: Any = None,
        nranks: int = 1,
        ring_id: int = -1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        refuse(nranks=nranks != 1, ring_id=ring_id != -1)
        self._dropout_rate, self._epsilon, self._act_method = dropout_rate, epsilon, activation
        self._act_dropout_rate = dropout_rate if act_dropout_rate is None else act_dropout_rate
        self._normalize_before = normalize_before
        self._linear1_weight, self._linear1_bias = _affine(
            self, [d_model, dim_feedforward], [dim_feedforward], linear1_weight_attr, linear1_bias_attr
        )
        self._linear2_weight, self._linear2_bias = _affine(
            self, [dim_feedforward, d_model], [d_model], linear2_weight_attr, linear2_bias_attr
        )
        self._ln1_scale, self._ln1_bias = _norm(
            self, d_model, ln1_scale_attr, ln1_bias_attr, normalize_before
        )
        self._ln2_scale, self._ln2_bias = _norm(
            self, d_model, ln2_scale_attr, ln2_bias_attr, not normalize_before
        )

    def forward(self, src: Tensor, cache: Any = None) -> Tensor:
        linears = self._linear1_weight, self._linear2_weight, self._linear1_bias, self._linear2_bias
        norms = self._ln1_scale, self._ln1_bias, self._ln2_scale, self._ln2_bias
        options = self._act_dropout_rate, self._dropout_rate, self._act_method, self._epsilon, self._epsilon
        arguments: list[Any] = [*linears, *norms, *options, self._normalize_before, self.training]
        return F.fused_feedforward(src, *arguments)


class FusedTransformerEncoderLayer(Layer):
    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        activation: str = "relu",
        attn_dropout_rate: float | None = None,
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        config = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        super().__init__()
        self._config, self.normalize_before = config, normalize_before
        attending, feeding = zip(*(_convert_param_attr_to_list(attr, 2) for attr in (weight_attr, bias_attr)))
        rate = dropout_rate if attn_dropout_rate is None else attn_dropout_rate
        self.fused_attn = FusedMultiHeadAttention(
            d_model, nhead, dropout_rate, rate, None, None, normalize_before, False, *attending * 4
        )
        self.ffn = FusedFeedForward(
            d_model,
            dim_feedforward,
            dropout_rate,
            1e-5,
            activation,
            act_dropout_rate,
            normalize_before,
            *feeding * 2,
        )

    def forward(self, src: Tensor, src_mask: Any = None, cache: Any = None) -> Any:
        out = self.fused_attn(src, attn_mask=src_mask, cache=cache)
        return self.ffn(out) if cache is None else (self.ffn(out[0]), out[1])


class FusedMultiTransformer(Layer):
    """As in Paddle, the parameters are in plain lists, such as `qkv_weights`, and not in the state dict."""

    _LISTS = """ln_scales ln_biases qkv_weights qkv_biases linear_weights linear_biases ffn_ln_scales ffn_ln_biases
    ffn1_weights ffn1_biases ffn2_weights ffn2_biases""".split()

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dim_feedforward: int,
        dropout_rate: float = 0.0,
        activation: str = "gelu",
        normalize_before: bool = True,
        ln_scale_attrs: Any = None,
        ln_bias_attrs: Any = None,
        qkv_weight_attrs: Any = None,
        qkv_bias_attrs: Any = None,
        linear_weight_attrs: Any = None,
        linear_bias_attrs: Any = None,
        ffn_ln_scale_attrs: Any = None,
        ffn_ln_bias_attrs: Any = None,
        ffn1_weight_attrs: Any = None,
        ffn1_bias_attrs: Any = None,
        ffn2_weight_attrs: Any = None,
        ffn2_bias_attrs: Any = None,
        epsilon: float = 1e-5,
        num_layers: int = -1,
        nranks: int = 1,
        trans_qkvw: bool = True,
        ring_id: int = -1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        refuse(nranks=nranks != 1, ring_id=ring_id != -1)
        count = len(qkv_weight_attrs) if isinstance(qkv_weight_attrs, list | tuple) else num_layers
        assert count > 0, "Give num_layers, or a list of qkv_weight_attrs."
        self.dropout_rate = dropout_rate
        self._options: dict[str, Any] = {
            "pre_layer_norm": normalize_before,
            "epsilon": epsilon,
            "activation": activation,
            "trans_qkvw": trans_qkvw,
        }
        width, wide, outputs = embed_dim, dim_feedforward, [3, num_heads, embed_dim // num_heads]

        def parameters(i: int) -> tuple[Any, ...]:
            def at(*attrs: Any) -> list[Any]:
                return [attr[i] if isinstance(attr, list | tuple) else attr for attr in attrs]

            packed = [*outputs, width] if trans_qkvw else [width, *outputs]
            return (
                *_norm(self, width, *at(ln_scale_attrs, ln_bias_attrs)),
                *_affine(self, packed, outputs, *at(qkv_weight_attrs, qkv_bias_attrs)),
                *_affine(self, [width, width], [width], *at(linear_weight_attrs, linear_bias_attrs)),
                *_norm(self, width, *at(ffn_ln_scale_attrs, ffn_ln_bias_attrs)),
                *_affine(self, [width, wide], [wide], *at(ffn1_weight_attrs, ffn1_bias_attrs)),
                *_affine(self, [wide, width], [width], *at(ffn2_weight_attrs, ffn2_bias_attrs)),
            )

        for field, column in zip(self._LISTS, zip(*map(parameters, range(count)))):
            setattr(self, field, list(column))

    def forward(
        self,
        src: Tensor,
        attn_mask: Any = None,
        caches: Any = None,
        pre_caches: Any = None,
        rotary_embs: Any = None,
        rotary_emb_dims: int = 0,
        seq_lens: Any = None,
        time_step: Any = None,
    ) -> Any:
        return F.fused_multi_transformer(
            src,
            **{field: getattr(self, field) for field in self._LISTS},
            **self._options,
            cache_kvs=caches,
            pre_caches=pre_caches,
            seq_lens=seq_lens,
            time_step=time_step,
            attn_mask=attn_mask,
            dropout_rate=self.dropout_rate,
            rotary_emb_dims=rotary_emb_dims,
            training=self.training,
        )


class FusedEcMoe(Layer):
    def __init__(
        self,
        hidden_size: int,
        inter_size: int,
        num_experts: int,
        act_type: str,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        check_choice(act_type, "act_type", ("gelu", "relu"))
        self.act_type = act_type
        self.bmm_weight0, self.bmm_bias0 = _affine(
            self, [num_experts, hidden_size, inter_size], [num_experts, 1, inter_size], weight_attr, bias_attr
        )
        self.bmm_weight1, self.bmm_bias1 = _affine(
            self,
            [num_experts, inter_size, hidden_size],
            [num_experts, 1, hidden_size],
            weight_attr,
            bias_attr,
        )

    def forward(self, x: Tensor, gate: Tensor) -> Tensor:
        return F.fused_ec_moe(
            x, gate, self.bmm_weight0, self.bmm_bias0, self.bmm_weight1, self.bmm_bias1, self.act_type
        )
