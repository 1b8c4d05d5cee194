"""`to_torch` and `from_torch`. Neither copies a value, and gradients flow across both."""

import os
from typing import Any

import torch

from .. import jit
from .._core.parameter import Parameter
from .._core.tensor import Tensor, wrap
from ..nn import Layer, twin
from .graphs import model_of
from .program_module import ProgramModule

__all__ = ["from_torch", "to_torch"]


def to_torch(x: Any) -> Any:
    """A `torch.nn.Module` for a Layer or the path of an exported model. Torch tensors for a nest of Tensors."""
    if isinstance(x, str | os.PathLike):
        x = jit.load(x)  # type: ignore[arg-type]
    if isinstance(x, jit.TranslatedLayer):
        return ProgramModule(model_of(x)).train(x.training)
    if isinstance(x, Layer):
        return x._module if isinstance(x, TorchLayer) else x._twin
    if not isinstance(x, Tensor | list | tuple | dict):
        raise TypeError(f"to_torch takes a Tensor, a Layer or a model's path, not {type(x).__name__}.")
    return twin.to_torch(x)


def from_torch(x: Any) -> Any:
    """A Layer for a `torch.nn.Module`. Tensors for a nest of torch tensors."""
    if isinstance(x, torch.nn.Module):
        return _layer_for(x, {})
    if not isinstance(x, torch.Tensor | list | tuple | dict):
        raise TypeError(f"from_torch takes a torch tensor or module, not {type(x).__name__}.")
    return twin.to_paddle(x)


def _layer_for(module: torch.nn.Module, made: dict[int, Any]) -> Layer:
    if id(module) not in made:
        made[id(module)] = module.layer if isinstance(module, twin.Twin) else TorchLayer(module, made)
    return made[id(module)]


class TorchLayer(Layer):
    """Has the module's parameters, buffers and children under their torch names, and in torch's layout."""

    def __init__(self, module: torch.nn.Module, made: dict[int, Any]) -> None:
        super().__init__(type(module).__name__.lower())
        vars(self)["_module"] = module
        for name, value in module._parameters.items():
            if value is not None:
                if id(value) not in made:
                    made[id(value)] = Parameter(value, trainable=value.requires_grad)
                self.add_parameter(name, made[id(value)])._bind(module._parameters, name)
        for name, held in module._buffers.items():
            if held is not None:
                self.register_buffer(name, wrap(held), name not in module._non_persistent_buffers_set)
                self._buffers[name]._bind(module._buffers, name)
        for name, child in module.named_children():
            self.add_sublayer(name, _layer_for(child, made))

    @property
    def training(self) -> bool:
        return bool(self._module.training)

    @training.setter
    def training(self, mode: bool) -> None:
        self._module.training = mode

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = twin.to_torch((args, kwargs))
        return twin.to_paddle(self._module(*args, **kwargs))
