"""How a batch crosses from a worker: one pickle, and one block of memory for all its tensors.

torch would give each tensor a shared file of its own, which stays open for as long as the tensor lives.
"""

import io
import pickle
import weakref
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import _torch_private as private

#: A smaller block goes sooner through the pipe than through shared memory.
_SHARED_BYTES = 1 << 16
_ALIGNMENT = 64
#: The shared blocks that tensors still use, each with an open file. Past `_MOST_LENT`, tensors are copied out.
_lent: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()
_MOST_LENT = 4


class Parcel(NamedTuple):
    layout: bytes
    block: torch.Tensor | bytearray


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fields: list[tuple[int, torch.Tensor]] = []
        self.size = 0

    def persistent_id(self, obj: Any) -> tuple[int, int, torch.dtype, tuple[int, ...]] | None:
        if type(obj) is not torch.Tensor or obj.layout is not torch.strided or not obj.numel():
            return None
        start = self.size + -self.size % _ALIGNMENT
        self.size = start + obj.nbytes
        self.fields.append((start, obj))
        return start, self.size, obj.dtype, tuple(obj.shape)


def pack(batch: Any, use_shared_memory: bool) -> Parcel:
    """What can't be sent fails here, and not in the queue's thread, where it would leave the program waiting."""
    packer = _Packer(layout := io.BytesIO())
    packer.dump(batch)
    block: torch.Tensor | bytearray
    if use_shared_memory and packer.size >= _SHARED_BYTES:
        block = torch.empty(0, dtype=torch.uint8).set_(private.shared_storage(packer.size))
    else:
        block = bytearray(packer.size)
    for start, x in packer.fields:
        _bytes(block)[start : start + x.nbytes].view(x.dtype).view(x.shape).copy_(x.detach())
    return Parcel(layout.getvalue(), block)


def _bytes(block: torch.Tensor | bytearray) -> torch.Tensor:
    return block if isinstance(block, torch.Tensor) else torch.frombuffer(block, dtype=torch.uint8)


class _Unpacker(pickle.Unpickler):
    def __init__(self, parcel: Parcel, borrows: bool) -> None:
        super().__init__(io.BytesIO(parcel.layout))
        self._block, self._borrows = parcel.block, borrows

    def persistent_load(self, field: tuple[int, int, torch.dtype, tuple[int, ...]]) -> torch.Tensor:
        start, end, dtype, shape = field
        part = _bytes(self._block)[start:end]
        if not self._borrows:
            # Only the field that fills most of a block stays in it, so that kept labels don't keep their images.
            if part.is_shared() and 2 * len(part) > len(self._block) and len(_lent) < _MOST_LENT:
                array = part.numpy()
                _lent[id(array)], part = array, torch.from_numpy(array)
            else:
                part = part.clone()
        return part.view(dtype).view(shape).detach()


def unpack(parcel: Parcel, borrows: bool) -> Any:
    """With `borrows`, the tensors are parts of the block, for a caller that will copy them to a device."""
    return _Unpacker(parcel, borrows).load()
