"""How a tensor is sent to another process. torch moves its values to shared memory."""

import importlib
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch

from ..._core.parameter import Parameter
from ..._core.tensor import Tensor, wrap


def _rebuild_tensor(value: torch.Tensor, name: str | None, stop_gradient: bool) -> Tensor:
    tensor = wrap(value) if name is None else Parameter(value, name)
    tensor.stop_gradient = stop_gradient
    return tensor


def reduce_tensor(tensor: Tensor) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
    if not tensor.stop_gradient and not tensor.is_leaf:
        raise RuntimeError(
            "A result that needs a gradient can't be sent to another process. Detach it first."
        )
    name = tensor.name if isinstance(tensor, Parameter) else None
    return _rebuild_tensor, (tensor._t.detach(), name, tensor.stop_gradient)


_reduce_tensor = reduce_tensor


def init_reductions() -> None:
    importlib.import_module("torch.multiprocessing")  # Registers torch's own.
    for kind in (Tensor, Parameter):
        ForkingPickler.register(kind, reduce_tensor)
