"""Counting what a piece of work asks of the host: its calls to torch, and those that would wait for a GPU."""

from typing import Any

import torch
from torch import Tensor

from .._torch_private import DispatchMode, arguments_of, pytree

_MASKS = (torch.bool, torch.uint8)


def tensors_in(tree: object) -> list[Tensor]:
    return [x for x in pytree.tree_leaves(tree) if isinstance(x, Tensor)]


def memory_of(x: Tensor) -> int:
    return x.untyped_storage().data_ptr()


class HostTraffic(DispatchMode):
    """Within it, torch's kernels are counted, but for views, which launch nothing.

    It works on a CPU too, where `device` is "cpu".
    """

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device, self.calls = device, 0
        #: The kernels that read a value, size their result by one, or use memory off the device.
        self.waits: list[str] = []
        #: The addresses of the memory that was changed in place.
        self.written: set[int] = set()

    def __torch_dispatch__(self, kernel: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        result = kernel(*args, **(kwargs or {}))
        given, made = tensors_in((args, kwargs)), tensors_in(result)
        self.calls += not kernel.is_view and bool(made or result is None)
        # A number may travel as a 0-D tensor on the host, which a kernel takes as an argument.
        strays = [x for x in given if x.ndim or "copy" in str(kernel)] + made
        if _reads_values(kernel, given) or any(x.device.type != self.device or x.is_sparse for x in strays):
            self.waits.append(str(kernel))
        for at, (name, is_written) in enumerate(arguments_of(kernel)):
            if is_written:
                changed = tensors_in(args[at] if at < len(args) else (kwargs or {}).get(name))
                self.written.update(memory_of(x) for x in changed if not x.is_sparse)
        return result


def _reads_values(kernel: Any, given: list[Tensor]) -> bool:
    if str(kernel).startswith(("aten.index.", "aten.index_put", "aten._index_put")):
        return any(x.dtype in _MASKS for x in given[1:])
    return torch.Tag.data_dependent_output in kernel.tags or torch.Tag.dynamic_output_shape in kernel.tags
