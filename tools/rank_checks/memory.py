"""Counting the bytes of the tensors that are alive, on any device."""

import weakref
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Meter(TorchDispatchMode):
    """Sees each storage that an op makes inside it."""

    def __init__(self) -> None:
        super().__init__()
        self.storages: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.peak = 0

    def alive(self) -> int:
        return sum(storage.nbytes() for storage in list(self.storages.values()))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(kind.__name__ == "DTensor" for kind in types):
            return NotImplemented  # Its ops on local tensors come back here.
        result = func(*args, **(kwargs or {}))
        for value in tree_leaves(result):
            if type(value) is torch.Tensor and not value.is_meta:
                self.storages[id(value.untyped_storage())] = value.untyped_storage()
        self.peak = max(self.peak, self.alive())
        return result
