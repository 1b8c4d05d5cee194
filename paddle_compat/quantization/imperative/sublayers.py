"""Swapping a model's sublayers, and folding a batch norm into the layer before it."""

import copy
from collections.abc import Sequence
from typing import Any

import torch

from ... import nn
from ...nn import Identity, Layer

_FOLDABLE = ((nn.Conv2D, nn.BatchNorm2D), (nn.Linear, nn.BatchNorm1D))


def check_layer(model: Any) -> None:
    if not isinstance(model, Layer):
        raise AssertionError(f"The model must be a paddle.nn.Layer, not {type(model).__name__}.")


def is_skipped(layer: Layer) -> bool:
    return getattr(layer, "skip_quant", False) is True


def holders(model: Layer) -> dict[str, tuple[Layer, str]]:
    """For each sublayer's path, its parent and its name there. That name may have dots of its own."""
    found: dict[str, tuple[Layer, str]] = {}
    for path, parent in model.named_sublayers(include_self=True):
        found |= {f"{path}.{name}" if path else name: (parent, name) for name in parent._sub_layers}
    return found


def put(holder: tuple[Layer, str], layer: Layer) -> None:
    """The new layer and its parts take the mode of the one that they replace."""
    parent, name = holder
    old = parent._sub_layers[name]
    kept = set(map(id, old.sublayers(include_self=True)))
    for part in layer.sublayers(include_self=True):
        if id(part) not in kept:
            part.training = old.training
    parent._sub_layers[name] = layer


def fuse_layers(model: Layer, layers_to_fuse: Sequence[Sequence[str]], inplace: bool = False) -> Layer:
    """Each pair names a Conv2D or Linear and the batch norm after it, which becomes an Identity."""
    model = model if inplace else copy.deepcopy(model)
    places = holders(model)
    for names in layers_to_fuse:
        if strangers := [name for name in names if name not in places]:
            raise ValueError(f"The model has no sublayer {strangers[0]!r} to fuse.")
        layers = [parent._sub_layers[name] for parent, name in map(places.__getitem__, names)]
        if tuple(map(type, layers)) not in _FOLDABLE:
            raise ValueError(
                f"{list(names)} must be a Conv2D and a BatchNorm2D, or a Linear and a BatchNorm1D."
            )
        if any(layer.training for layer in layers):
            raise NotImplementedError("Layers can be fused only in evaluation mode.")
        _fold(*layers)
        put(places[names[1]], Identity())
    return model


@torch.no_grad()
def _fold(layer: Any, norm: Any) -> None:
    factor = (norm._variance + norm._epsilon).rsqrt() * (1.0 if norm.weight is None else norm.weight)
    if layer.bias is None:
        layer.bias = layer.create_parameter(factor.shape, dtype=layer.weight.dtype, is_bias=True)
    layer.weight.set_value(
        layer.weight * (factor if layer.weight.ndim == 2 else factor.reshape([-1, 1, 1, 1]))
    )
    layer.bias.set_value((layer.bias - norm._mean) * factor + (0.0 if norm.bias is None else norm.bias))
