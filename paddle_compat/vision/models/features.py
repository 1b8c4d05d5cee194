"""Reading a backbone's inner features."""

from collections import OrderedDict
from collections.abc import Mapping

from ... import nn
from ..._core.tensor import Tensor


class IntermediateLayerGetter(nn.LayerDict):
    """Runs a model's children in order, and returns the outputs of those in `return_layers`, under new names."""

    def __init__(self, model: nn.Layer, return_layers: Mapping[str, str]) -> None:
        children = list(model.named_children())
        names = [name for name, _ in children]
        if absent := sorted(set(return_layers) - set(names)):
            raise ValueError(f"The model has no child {absent[0]!r}, which return_layers names.")
        super().__init__(children[: max(map(names.index, return_layers), default=-1) + 1])
        self.return_layers = dict(return_layers)

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        found = OrderedDict()
        for name, layer in self.items():
            first = next(iter(layer.sublayers()), layer)
            x = layer(x.flatten(1) if x.ndim == 4 and isinstance(first, nn.Linear) else x)
            if name in self.return_layers:
                found[self.return_layers[name]] = x
        return found
