"""Quantization-aware training of a Layer."""

from collections.abc import Sequence
from typing import Any

from ... import nn
from ..._core.checks import check_choice
from ...nn import Layer, quant
from .export import export
from .sublayers import check_layer, holders, is_skipped, put

__all__ = ["ImperativeQuantAware"]

_QUANTIZED = {
    "Conv2DTranspose": quant.QuantizedConv2DTranspose,
    "Conv2D": quant.QuantizedConv2D,
    "Linear": quant.QuantizedLinear,
    "ColumnParallelLinear": quant.QuantizedLinear,
    "RowParallelLinear": quant.QuantizedLinear,
}
_ROUNDS_ITS_RESULT = (quant.add, quant.subtract, quant.multiply, quant.divide, quant.matmul)
_MEASURING = (
    quant.FakeQuantAbsMax,
    quant.FakeQuantChannelWiseAbsMax,
    quant.FakeQuantMovingAverageAbsMax,
    quant.MovingAverageAbsMaxScale,
)


def kind_of(layer: Layer) -> str:
    """The name of the quantizable class that the layer is, or derives from."""
    ours = (cls.__name__ for cls in type(layer).__mro__ if cls.__module__.startswith("paddle_compat."))
    return next((name for name in ours if name in _QUANTIZED), "")


def quantized(layer: Layer, **options: Any) -> Any:
    if getattr(layer, "is_mp", False):
        raise NotImplementedError(f"A {type(layer).__name__} that is split over ranks can't be quantized.")
    return _QUANTIZED[kind_of(layer)](layer, **options)


class ImperativeQuantAware:
    def __init__(
        self,
        quantizable_layer_type: Sequence[str | type] = tuple(_QUANTIZED),
        weight_quantize_type: str = "abs_max",
        activation_quantize_type: str = "moving_average_abs_max",
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        fuse_conv_bn: bool = False,
        weight_preprocess_layer: type[Layer] | None = None,
        act_preprocess_layer: type[Layer] | None = None,
        weight_quantize_layer: type[Layer] | None = None,
        act_quantize_layer: type[Layer] | None = None,
        onnx_format: bool = False,
    ) -> None:
        self._kinds = [getattr(kind, "__name__", kind) for kind in quantizable_layer_type]
        for kind in self._kinds:
            check_choice(kind, "Each quantizable_layer_type", _QUANTIZED)
        check_choice(weight_quantize_type, "weight_quantize_type", ("abs_max", "channel_wise_abs_max"))
        check_choice(activation_quantize_type, "activation_quantize_type", ("moving_average_abs_max",))
        check_choice(weight_bits, "weight_bits", range(1, 17))
        check_choice(activation_bits, "activation_bits", range(1, 17))
        self._options: dict[str, Any] = {
            "weight_quantize_type": weight_quantize_type,
            "activation_quantize_type": activation_quantize_type,
            "weight_bits": weight_bits,
            "activation_bits": activation_bits,
            "moving_rate": moving_rate,
            "weight_pre_layer": weight_preprocess_layer,
            "act_pre_layer": act_preprocess_layer,
            "weight_quant_layer": weight_quantize_layer,
            "act_quant_layer": act_quantize_layer,
        }
        self._onnx_format = onnx_format

    def quantize(self, model: nn.Layer) -> nn.Layer:
        """Change the model in place: its weighted layers round their operands, and results are measured."""
        check_layer(model)
        places = holders(model)
        for path, layer in list(model.named_sublayers()):
            if kind_of(layer) in self._kinds and not is_skipped(layer):
                put(places[path], quantized(layer, **self._options))
        inner: set[int] = set()
        for path, layer in list(model.named_sublayers()):
            if id(layer) not in inner and (observed := self._observed(layer)) is not None:
                inner.update(map(id, layer.sublayers()))
                put(places[path], observed)
        return model

    def _observed(self, layer: Layer) -> Layer | None:
        if not isinstance(layer, tuple(_QUANTIZED.values())):
            if self._onnx_format or layer.sublayers() or isinstance(layer, _MEASURING):
                return None
            if isinstance(layer, _ROUNDS_ITS_RESULT):  # Paddle gives these none of the settings.
                return quant.FakeQuantMAOutputScaleLayer(layer)
        return quant.MAOutputScaleLayer(layer, self._options["moving_rate"])

    def save_quantized_model(
        self, layer: Layer, path: str, input_spec: Sequence[Any] | None = None, **config: Any
    ) -> None:
        export(
            layer, path, input_spec, config, self._options["activation_bits"] if self._onnx_format else None
        )
