"""`to_torch` and `from_torch`. Neither copies a value, and gradients flow across both."""

import os
from typing import Any

import torch

from .. import jit
from .._core.tensor import Tensor
from ..nn import Layer, twin
from ..nn.torch_layer import TorchLayer, layer_for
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
        return layer_for(x, {})
    if not isinstance(x, torch.Tensor | list | tuple | dict):
        raise TypeError(f"from_torch takes a torch tensor or module, not {type(x).__name__}.")
    return twin.to_paddle(x)
