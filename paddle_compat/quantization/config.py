"""Which layers of a model are quantized, and how."""

from typing import Any, NamedTuple

from .. import nn
from ..nn import quant

__all__ = ["QuantConfig", "SingleLayerConfig"]

DEFAULT_QAT_LAYER_MAPPINGS: dict[type, type] = {
    quant.Stub: quant.QuanterStub,
    nn.Linear: quant.QuantedLinear,
    nn.Conv2D: quant.QuantedConv2D,
}


class SingleLayerConfig(NamedTuple):
    """A factory of quanters or observers for each, or None."""

    activation: Any
    weight: Any

    def __str__(self) -> str:
        return f"activation: {self.activation}\nweight: {self.weight}"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class QuantConfig:
    """A layer takes the setting for its name, or else for its type, or else its parent's, or else the global one."""

    default_qat_layer_mapping = DEFAULT_QAT_LAYER_MAPPINGS

    def __init__(self, activation: Any, weight: Any) -> None:
        self.global_config = (
            None if activation is None and weight is None else SingleLayerConfig(activation, weight)
        )
        self.qat_layer_mappings = dict(DEFAULT_QAT_LAYER_MAPPINGS)
        self.customized_leaves: list[type] = []
        #: Keyed by a layer's full name, or by a class.
        self._rules: dict[Any, SingleLayerConfig] = {}
        self._layer2config: dict[nn.Layer, SingleLayerConfig] = {}

    def add_layer_config(self, layer: Any, activation: Any = None, weight: Any = None) -> None:
        self.add_name_config([one.full_name() for one in _listed(layer)], activation, weight)

    def add_name_config(self, layer_name: Any, activation: Any = None, weight: Any = None) -> None:
        self._rules |= dict.fromkeys(_listed(layer_name), SingleLayerConfig(activation, weight))

    def add_type_config(self, layer_type: Any, activation: Any = None, weight: Any = None) -> None:
        self._rules |= dict.fromkeys(_listed(layer_type), SingleLayerConfig(activation, weight))

    def add_qat_layer_mapping(self, source: type, target: type) -> None:
        """Replace each `source` layer with `target(layer, config)`."""
        self.qat_layer_mappings[source] = target

    def add_customized_leaf(self, layer_type: type) -> None:
        """Quantize the input of such layers, and not what lies inside them."""
        self.customized_leaves.append(layer_type)

    def _specify(self, model: nn.Layer) -> None:
        inherited = self._layer2config.get(model, self.global_config)
        for child in model.children():
            if setting := self._rules.get(child.full_name(), self._rules.get(type(child), inherited)):
                self._layer2config[child] = setting
            self._specify(child)

    def _get_config_by_layer(self, layer: nn.Layer) -> SingleLayerConfig | None:
        return self._layer2config.get(layer)

    def _is_leaf(self, layer: nn.Layer) -> bool:
        return not layer.sublayers() or type(layer) in self.customized_leaves

    def details(self) -> str:
        """The setting of each layer, once a model has been quantized."""
        return "\n".join(f"{layer.full_name()}: {x!r}" for layer, x in self._layer2config.items()) or str(
            self
        )

    def __str__(self) -> str:
        rules = [f"{getattr(key, '__name__', key)}: {setting!r}" for key, setting in self._rules.items()]
        return "\n".join([f"Global config:\n{self.global_config}", *rules])
