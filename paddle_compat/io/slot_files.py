"""Slot files: a line is a sample, and holds for each input a count and then that many numbers."""

import codecs
import gzip
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from .._core.dtype import numpy_dtype
from .._core.lod import lengths_to_offsets, with_lod

Sample = list[np.ndarray]


def _lines(path: str, command: str) -> Iterator[bytes]:
    """The file's lines, after the user's shell command has filtered them."""
    is_packed = path.endswith(".gz")
    with gzip.open(path) if is_packed else open(path, "rb") as file:
        if command.strip() in ("", "cat"):
            yield from file
            return
        with tempfile.TemporaryFile() as unpacked:
            if is_packed:
                shutil.copyfileobj(file, unpacked)
                unpacked.seek(0)
            source: Any = unpacked if is_packed else file
            with subprocess.Popen(command, shell=True, stdin=source, stdout=subprocess.PIPE) as process:
                yield from process.stdout or ()
    if process.returncode:
        raise RuntimeError(f"The pipe command {command!r} failed on {path} with status {process.returncode}.")


def _numbers(words: list[bytes], dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return np.array(list(map(float, words)), dtype)
    # Ids are unsigned 64-bit hashes, which wrap into the signed type.
    ids = list(map(int, words))
    bits = 8 * dtype.itemsize
    if min(ids) < -(1 << bits - 1) or max(ids) >> bits > 0:
        raise ValueError(f"an id doesn't fit {bits} bits")
    return np.array([n % (1 << bits) for n in ids], f"u{dtype.itemsize}").view(dtype)


def _parsed(words: list[bytes], dtypes: Sequence[np.dtype]) -> Sample:
    sample, at = [], 0
    for slot, dtype in enumerate(dtypes):
        if at == len(words):
            raise ValueError(f"it has {slot} slots, not {len(dtypes)}")
        count = int(words[at])
        if not 0 < count < len(words) - at:
            raise ValueError(
                f"slot {slot} has the count {count}, which must be from 1 to the {len(words) - at - 1} numbers left"
            )
        sample.append(_numbers(words[at + 1 : at + 1 + count], dtype))
        at += 1 + count
    return sample


def read_samples(path: str, command: str, variables: Sequence[Any], labels: int = 0) -> Iterator[Sample]:
    """`labels` slots of one word each, such as the sample's id, come first and are passed over."""
    dtypes = [np.dtype(numpy_dtype(var.dtype)) for var in variables]
    lines = (
        line for chunk in _lines(path, command) for line in chunk.splitlines()
    )  # A lone CR ends one too.
    for number, line in enumerate(lines, 1):
        if number == 1 and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise ValueError(f"{path} is UTF-16 text. Save it as UTF-8.")
        if words := line.removeprefix(codecs.BOM_UTF8).split():
            try:
                yield _parsed(words[2 * labels :], dtypes)
            except ValueError as error:
                raise ValueError(f"Line {number} of {path} is not a sample: {error}.") from None


def stacked(samples: Sequence[Sample], variables: Sequence[Any]) -> list[torch.Tensor]:
    """A batch. An input with a `lod_level` is one column with LoD, and any other has its declared shape."""
    batch = []
    for var, rows in zip(variables, zip(*samples)):
        value, lengths = torch.from_numpy(np.concatenate(rows)), list(map(len, rows))
        if var.lod_level:
            batch.append(with_lod(value.reshape(-1, 1), lengths_to_offsets([lengths])))
            continue
        try:
            batch.append(torch.from_numpy(np.stack(rows).reshape(var.shape)))
        except ValueError:
            raise ValueError(
                f"Slots of {sorted(set(lengths))} numbers don't fit {var.name!r}, of shape {var.shape}."
            ) from None
    return batch
