"""A Layer around a torch module."""

from typing import Any

import torch

from .._core.parameter import Parameter
from .._core.tensor import wrap
from . import twin
from .base_layer import Layer


def layer_for(module: torch.nn.Module, made: dict[int, Any]) -> Layer:
    """`made` has the layers and parameters so far by id, so that what the module shares stays shared."""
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
            self.add_sublayer(name, layer_for(child, made))

    @property
    def training(self) -> bool:
        return bool(self._module.training)

    @training.setter
    def training(self, mode: bool) -> None:
        self._module.training = mode

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = twin.to_torch((args, kwargs))
        return twin.to_paddle(self._module(*args, **kwargs))
