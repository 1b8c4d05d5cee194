"""Tensors over bytes that lie in a buffer or a file. safetensors loads through these."""

import math
import mmap
from os import PathLike
from typing import Any

import torch

from .._core.checks import require
from .._core.dtype import torch_dtype
from .._core.tensor import Tensor, borrow, wrap


def frombuffer(buffer: Any, dtype: Any, count: int = -1, offset: int = 0) -> Tensor:
    """A vector that shares a writable buffer's memory, and copies any other's."""
    view = memoryview(buffer)
    held = bytearray(view) if view.readonly else buffer
    return borrow(torch.frombuffer(held, dtype=torch_dtype(dtype), count=count, offset=offset))


class MmapStorage:
    """A file's first `nbytes`, read only as they are used. Writing to a slice never changes the file."""

    def __init__(self, filename: str | PathLike[str], nbytes: int) -> None:
        with open(filename, "rb") as file:
            self._bytes = mmap.mmap(file.fileno(), nbytes, access=mmap.ACCESS_COPY)

    def get_slice(self, dtype: Any = "uint8", start: int = 0, stop: int = -1, step: int = 1) -> Tensor:
        """The bytes from `start`, as `stop - start` numbers. A negative `stop` is the end of the file."""
        require(step == 1, f"step must be 1, not {step}.")
        kind = torch_dtype(dtype)
        count = (len(self._bytes) - start) // kind.itemsize if stop < 0 else stop - start
        if count == 0:
            return wrap(torch.empty(0, dtype=kind))
        value = torch.frombuffer(self._bytes, dtype=kind, count=count, offset=start)
        # The caller may view it as a wider type, which must then be aligned.
        return wrap(value.clone() if start % math.gcd(value.nbytes, 8) else value)
