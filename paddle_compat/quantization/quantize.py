"""Putting quanters into a model, and converting it for inference."""

import copy
from collections.abc import Callable
from typing import Any

from ..io.datasets import require
from ..nn import Layer
from ..nn.quant import ConvertibleQuantedLayer, LinearQuanterDequanter
from .config import QuantConfig
from .factory import BaseQuanter

__all__ = ["PTQ", "QAT"]


class ObserveWrapper(Layer):
    """A layer with an observer on its first input, or on its output."""

    def __init__(self, observer: Layer, observed: Layer, observe_input: bool = True) -> None:
        super().__init__()
        self._observer, self._observed, self._observe_input = observer, observed, observe_input

    def forward(self, input: Any, *others: Any, **kwargs: Any) -> Any:
        if self._observe_input:
            return self._observed(self._observer(input), *others, **kwargs)
        return self._observer(self._observed(input, *others, **kwargs))


def _replace(model: Layer, substitute: Callable[[Layer], Layer | None]) -> None:
    """Layers that have no substitute are searched in turn."""
    for name, child in list(model.named_children()):
        if (new := substitute(child)) is None:
            _replace(child, substitute)
        else:
            model._sub_layers[name] = new


class Quantization:
    #: The mode that a model must be in.
    training: bool

    def __init__(self, config: QuantConfig) -> None:
        self._config = copy.deepcopy(config)

    def _quanted(self, layer: Layer) -> Layer | None:
        setting, kind = (
            self._config._get_config_by_layer(layer),
            self._config.qat_layer_mappings.get(type(layer)),
        )
        return kind(layer, setting) if setting and kind else None

    def _observed(self, layer: Layer) -> Layer | None:
        setting = self._config._get_config_by_layer(layer)
        if setting and setting.activation is not None and self._config._is_leaf(layer):
            return ObserveWrapper(setting.activation._instance(layer), layer)
        return None

    def quantize(self, model: Layer, inplace: bool = False) -> Layer:
        mode = "train" if self.training else "eval"
        require(model.training == self.training, f"{type(self).__name__} needs a model in {mode} mode.")
        model = model if inplace else copy.deepcopy(model)
        self._config._specify(model)
        _replace(model, self._quanted)
        _replace(model, self._observed)
        return model

    def convert(self, model: Layer, inplace: bool = False, remain_weight: bool = False) -> Layer:
        """Fix the scales that were learned or observed."""

        def fixed(layer: Layer) -> Layer | None:
            if isinstance(layer, ConvertibleQuantedLayer):
                quanters = [getattr(layer, name) for _, name in layer.weights_to_quanters()]
                if not layer.converted and all(x is not None and x.scales() is not None for x in quanters):
                    layer._convert(remain_weight)
                return layer
            return LinearQuanterDequanter.from_quanter(layer) if isinstance(layer, BaseQuanter) else None

        model = model if inplace else copy.deepcopy(model)
        _replace(model, fixed)
        return model

    def __repr__(self) -> str:
        return self._config.details()


class QAT(Quantization):
    training = True


class PTQ(Quantization):
    training = False
