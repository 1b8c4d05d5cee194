"""The safetensors format: a length, a JSON table of contents, and the tensors' bytes."""

import json
import math
import os
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import safetensors.torch
import torch

from .files import FormatError, Location, writing

_TYPES = {
    code: getattr(torch, name)
    for code, name in zip(
        "BOOL U8 I8 I16 I32 I64 F16 BF16 F32 F64 C64 F8_E4M3 F8_E5M2 U16 U32 U64".split(),
        """bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 float8_e4m3fn float8_e5m2
        uint16 uint32 uint64""".split(),
    )
}
#: The format's own limit.
_LARGEST_TABLE = 100_000_000


class Entry(NamedTuple):
    path: str
    dtype: torch.dtype
    shape: tuple[int, ...]
    start: int

    def read(self) -> torch.Tensor:
        """As in Paddle, uint16 is the bits of bfloat16."""
        data = torch.empty(math.prod(self.shape) * self.dtype.itemsize, dtype=torch.uint8)
        with open(self.path, "rb") as file:
            file.seek(self.start)
            if file.readinto(data.numpy().data) != len(data):
                raise FormatError(f"{self.path} is truncated.")
        dtype = torch.bfloat16 if self.dtype is torch.uint16 else self.dtype
        return data.view(dtype).reshape(self.shape) if len(data) else torch.empty(self.shape, dtype=dtype)


def read_table(location: str | os.PathLike[str]) -> dict[str, Entry]:
    """Where each tensor lies. No tensor is read."""
    path, entries = os.fspath(location), {}
    size = os.path.getsize(path)
    with open(path, "rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > min(size - 8, _LARGEST_TABLE):
            raise FormatError(f"{path} is truncated, or is not a safetensors file.")
        text = file.read(length)
    try:
        for name, fields in json.loads(text).items():
            if name != "__metadata__":
                (start, stop), dtype, shape = fields["data_offsets"], _TYPES[fields["dtype"]], fields["shape"]
                if not all(type(n) is int and n >= 0 for n in (start, stop, *shape)):
                    raise ValueError(f"{name} has a bad size")
                if stop - start != math.prod(shape) * dtype.itemsize or 8 + length + stop > size:
                    raise ValueError(f"the bytes of {name} are not all there")
                entries[name] = Entry(path, dtype, tuple(shape), 8 + length + start)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FormatError(f"{path} is damaged, or is not a safetensors file ({error!r}).") from error
    return entries


def write_safetensors(location: Location, values: Mapping[str, torch.Tensor]) -> None:
    if refused := [name for name, value in values.items() if value.dtype not in _TYPES.values()]:
        raise ValueError(f"safetensors can't hold {refused[0]!r}, which is {values[refused[0]].dtype}.")
    uses = Counter(value.untyped_storage().data_ptr() for value in values.values())
    # The library refuses tensors that share memory, as tied weights do.
    apart = {
        name: value.detach().to("cpu", copy=uses[value.untyped_storage().data_ptr()] > 1).contiguous()
        for name, value in values.items()
    }
    with writing(location) as file:
        file.write(safetensors.torch.save(apart))
