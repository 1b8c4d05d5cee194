"""The binary form of one tensor. A `.pdiparams` file is a row of these.

Little-endian: a version, the LoD levels, another version, a TensorDesc message with its length, the data.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import torch

from .._core.arrays import from_numpy, to_numpy
from .._core.dtype import FROM_TORCH, TO_TORCH, numpy_dtype
from .._core.lod import lod_of, with_lod
from .files import Source

_DTYPE_TAG, _SIZE_TAG = 8, 16
_DAMAGED = "is damaged, or doesn't hold a tensor in Paddle's binary format"


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _varints(data: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield number
            number = shift = 0


def write_tensor(file: IO[bytes], value: torch.Tensor) -> None:
    file.write(struct.pack("<IQ", 0, len(lod_of(value))))
    for level in lod_of(value):
        file.write(struct.pack(f"<Q{len(level)}Q", 8 * len(level), *level))
    _write_values(file, value)


def write_rows(file: IO[bytes], rows: Sequence[int], height: int, values: torch.Tensor) -> None:
    """A SelectedRows: the rows' numbers and the height stand in the place of the LoD."""
    file.write(struct.pack(f"<IQ{len(rows)}qq", 0, len(rows), *rows, height))
    _write_values(file, values)


def _write_values(file: IO[bytes], value: torch.Tensor) -> None:
    fields = [_DTYPE_TAG, FROM_TORCH[value.dtype], *(x for size in value.shape for x in (_SIZE_TAG, size))]
    description = b"".join(map(_varint, fields))
    file.write(struct.pack("<Ii", 0, len(description)) + description)
    file.write(to_numpy(value).reshape(-1).view(np.uint8).data)


def read_tensor(source: Source) -> torch.Tensor:
    """The next tensor, on the CPU, with its LoD."""
    wrong = source.error(_DAMAGED)
    version, levels = struct.unpack("<IQ", source.read(12))
    if version != 0:
        raise wrong
    lod = []
    for _ in range(levels):
        (size,) = struct.unpack("<Q", source.read(8))
        if size % 8:
            raise wrong
        lod.append(np.frombuffer(source.read(size), "<u8").tolist())
    value = _read_values(source)
    return with_lod(value, lod) if lod else value


def read_rows(source: Source) -> tuple[list[int], int, torch.Tensor]:
    """The next SelectedRows: the rows' numbers, the height and the values."""
    _, count = struct.unpack("<IQ", source.read(12))
    *rows, height = np.frombuffer(source.read(8 * count + 8), "<i8").tolist()
    values = _read_values(source)
    if values.shape[:1] != (count,):
        raise source.error(_DAMAGED)
    return rows, height, values


def _read_values(source: Source) -> torch.Tensor:
    wrong = source.error(_DAMAGED)
    version, size = struct.unpack("<Ii", source.read(8))
    if version != 0 or size > 1024:
        raise wrong
    fields = list(_varints(source.read(size)))
    tags, values = fields[::2], fields[1::2]
    if tags != [_DTYPE_TAG] + [_SIZE_TAG] * (len(values) - 1) or not values or values[0] not in TO_TORCH:
        raise wrong
    dtype, shape = numpy_dtype(values[0]), values[1:]
    source.require(math.prod(shape) * dtype.itemsize)
    try:
        array = np.empty(shape, dtype)
    except ValueError:
        raise wrong from None
    source.file.readinto(array.reshape(-1).view(np.uint8))  # type: ignore[attr-defined]
    return from_numpy(array, copy=False)
