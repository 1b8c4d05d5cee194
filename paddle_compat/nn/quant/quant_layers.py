"""Layers that round their input as quantization would, and learn its scale."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._core import unique_name
from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops
from ..base_layer import Layer
from ..initializer import Constant
from ..parameters import ParamAttr

__all__ = [
    "FakeQuantAbsMax",
    "FakeQuantChannelWiseAbsMax",
    "FakeQuantMAOutputScaleLayer",
    "FakeQuantMovingAverageAbsMax",
    "MAOutputScaleLayer",
    "MovingAverageAbsMaxScale",
    "QuantStub",
    "QuantizedConv2D",
    "QuantizedConv2DTranspose",
    "QuantizedLinear",
]


def statistic(
    layer: Layer, name: str, first: float, shape: Sequence[int] = (1,), dtype: Any = "float32"
) -> Any:
    """A parameter that is measured, not trained."""
    attr = ParamAttr(unique_name.generate(name), Constant(first), trainable=False)
    return layer.create_parameter(list(shape), attr, dtype)


class _Measuring(Layer):
    def __init__(self, reduce_type: str | None) -> None:
        super().__init__()
        if reduce_type is not None:
            raise NotImplementedError("reduce_type, which shares a scale among ranks, is not supported.")

    def _kept(self, results: Sequence[Any], *targets: Any) -> Tensor:
        """An op's first result. The others go into the layer's statistics."""
        for target, value in zip(targets, results[1:]):
            if target is not None:
                value.stop_gradient = True
                write_to(
                    target, value if value.dtype == target.dtype else ops.cast(value, out_dtype=target.dtype)
                )
        return results[0]


class FakeQuantAbsMax(_Measuring):
    def __init__(
        self,
        name: str | None = None,
        quant_bits: int = 8,
        dtype: Any = "float32",
        quant_on_weight: bool = False,
        reduce_type: str | None = None,
    ) -> None:
        super().__init__(reduce_type)
        self._quant_bits = quant_bits
        self._scale = (
            statistic(self, f"{name or 'quant_dequant'}.scale", 1e-3, dtype=dtype)
            if quant_on_weight
            else None
        )

    def forward(self, input: Tensor) -> Tensor:
        return self._kept(
            ops.fake_quantize_dequantize_abs_max(input, bit_length=self._quant_bits), self._scale
        )


class FakeQuantChannelWiseAbsMax(_Measuring):
    def __init__(
        self,
        name: str | None = None,
        channel_num: int | None = None,
        quant_bits: int = 8,
        quant_axis: int = 0,
        dtype: Any = "float32",
        quant_on_weight: bool = False,
        reduce_type: str | None = None,
    ) -> None:
        super().__init__(reduce_type)
        if not quant_on_weight or channel_num is None:
            raise ValueError("Only weights are quantized by channel. Set quant_on_weight and channel_num.")
        self._quant_bits, self._quant_axis = quant_bits, quant_axis
        self._scale = statistic(self, f"{name or 'quant_dequant'}.scale", 0.0, [channel_num], dtype)

    def forward(self, input: Tensor) -> Tensor:
        attrs = {"bit_length": self._quant_bits, "quant_axis": self._quant_axis}
        return self._kept(ops.fake_channel_wise_quantize_dequantize_abs_max(input, **attrs), self._scale)


class _Averaging(_Measuring):
    def _start(self, prefix: str, moving_rate: float, dtype: Any, *firsts: float) -> None:
        self._moving_rate = moving_rate
        self._scale, self._state, self._accum = (
            statistic(self, f"{prefix}.{part}", first, dtype=dtype)
            for part, first in zip(("scale", "state", "accum"), firsts)
        )

    def _averaged(self, op: Callable[..., Any], *inputs: Tensor, **attrs: Any) -> Tensor:
        results = op(
            *inputs,
            self._accum,
            self._state,
            moving_rate=self._moving_rate,
            is_test=not self.training,
            **attrs,
        )
        return self._kept(results, *((self._scale, self._state, self._accum) if self.training else ()))


class FakeQuantMovingAverageAbsMax(_Averaging):
    def __init__(
        self,
        name: str | None = None,
        moving_rate: float = 0.9,
        quant_bits: int = 8,
        dtype: Any = "float32",
        reduce_type: str | None = None,
    ) -> None:
        super().__init__(reduce_type)
        self._quant_bits = quant_bits
        self._start(name or "quant_dequant", moving_rate, dtype, 1e-3, 1.0, 1.0)

    def forward(self, input: Tensor) -> Tensor:
        op = ops.fake_quantize_dequantize_moving_average_abs_max
        return self._averaged(op, input, self._scale, bit_length=self._quant_bits)


class MovingAverageAbsMaxScale(_Averaging):
    """Measures its input, and gives it back unchanged."""

    def __init__(
        self,
        name: str | None = None,
        moving_rate: float = 0.9,
        dtype: Any = "float32",
        reduce_type: str | None = None,
    ) -> None:
        super().__init__(reduce_type)
        self._start(name or "outscale", moving_rate, dtype, 0.0, 0.0, 0.0)

    def forward(self, input: Tensor) -> Tensor:
        return self._averaged(ops.moving_average_abs_max_scale, input)


QuantStub = MovingAverageAbsMaxScale


class MAOutputScaleLayer(Layer):
    """A layer whose output is measured, if it is one tensor."""

    def __init__(
        self,
        layer: Any = None,
        moving_rate: float = 0.9,
        name: str | None = None,
        dtype: Any = "float32",
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._layer = layer
        self._ma_output_scale = MovingAverageAbsMaxScale(
            name or layer.full_name(), moving_rate, dtype, reduce_type
        )

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        out = self._layer(*inputs, **kwargs)
        return self._ma_output_scale(out) if isinstance(out, Tensor) else out


class FakeQuantMAOutputScaleLayer(Layer):
    """A layer whose output is rounded, if it is one tensor."""

    def __init__(
        self,
        layer: Layer,
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        name: str | None = None,
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._layer, name = layer, name or layer.full_name()
        self._fake_quant_output = FakeQuantMovingAverageAbsMax(
            name, moving_rate, activation_bits, self._dtype, reduce_type
        )

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        out = self._layer(*inputs, **kwargs)
        return self._fake_quant_output(out) if isinstance(out, Tensor) else out


class StandIn(Layer):
    """Takes over a layer's weight and bias, and computes as the layer does, with another weight."""

    def _take_over(self, layer: Layer) -> None:
        self.weight, self.bias = layer.weight, layer.bias
        # In a tuple it is no sublayer, so the state dict holds each parameter once.
        self._original = (layer,)

    def _compute(self, weight: Tensor, *inputs: Any) -> Tensor:
        (layer,) = self._original
        vars(layer).update(weight=weight, bias=self.bias)
        try:
            return layer.forward(*inputs)
        finally:
            del vars(layer)["weight"], vars(layer)["bias"]


class _Quantized(StandIn):
    #: The axis of the weight that holds the output's channels.
    channel_axis = 1

    def __init__(
        self,
        layer: Layer,
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        weight_quantize_type: str = "abs_max",
        activation_quantize_type: str = "abs_max",
        weight_pre_layer: Callable[[], Layer] | None = None,
        act_pre_layer: Callable[[], Layer] | None = None,
        weight_quant_layer: Callable[[], Layer] | None = None,
        act_quant_layer: Callable[[], Layer] | None = None,
    ) -> None:
        super().__init__()
        self._take_over(layer)

        def rounding(kind: str, name: str, bits: int, on_weight: bool) -> Layer:
            check_choice(
                kind, "The quantize type", ("abs_max", "moving_average_abs_max", "channel_wise_abs_max")
            )
            if kind == "abs_max":
                return FakeQuantAbsMax(name, bits, self._dtype, on_weight)
            if kind == "moving_average_abs_max":
                return FakeQuantMovingAverageAbsMax(name, moving_rate, bits, self._dtype)
            axis = self.channel_axis
            return FakeQuantChannelWiseAbsMax(
                name, self.weight.shape[axis], bits, axis, self._dtype, on_weight
            )

        weight_rule = (weight_quantize_type, self.weight.name, weight_bits, True)
        input_rule = (activation_quantize_type, layer.full_name(), activation_bits, False)
        self._fake_quant_weight = weight_quant_layer() if weight_quant_layer else rounding(*weight_rule)
        self._fake_quant_input = act_quant_layer() if act_quant_layer else rounding(*input_rule)
        self._act_preprocess = act_pre_layer() if act_pre_layer else None
        self._weight_preprocess = weight_pre_layer() if weight_pre_layer else None

    def forward(self, input: Tensor, *others: Any) -> Tensor:
        input = self._fake_quant_input(input if self._act_preprocess is None else self._act_preprocess(input))
        weight = self.weight if self._weight_preprocess is None else self._weight_preprocess(self.weight)
        return self._compute(self._fake_quant_weight(weight), input, *others)


class QuantizedLinear(_Quantized):
    pass


class QuantizedConv2D(_Quantized):
    channel_axis = 0


class QuantizedConv2DTranspose(_Quantized):
    pass
