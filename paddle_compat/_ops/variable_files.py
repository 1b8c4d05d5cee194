"""Ops that write variables to files and read them back, as 1.x programs do."""

import os
from collections.abc import Sequence

import torch
from torch import Tensor

from .._core.lod import carry_lod
from .._core.op_table import Meta, op
from .._core.place import current_device


def _write(values: Sequence[Tensor], path: str, overwrite: bool, as_half: bool) -> None:
    from .._formats.files import writing
    from .._formats.tensor_stream import write_tensor

    if not overwrite and os.path.exists(path):
        raise FileExistsError(f"{path} exists, and overwrite is False.")
    with writing(path) as file:
        for x in values:
            write_tensor(file, carry_lod(x, x.half()) if as_half else x)


def _read(path: str, as_half: bool) -> list[Tensor]:
    from .._formats.files import reading
    from .._formats.tensor_stream import read_tensor

    values = []
    with reading(path) as source:
        while source.remaining:
            x = read_tensor(source)
            values.append(carry_lod(x, x.to(current_device(), torch.float16 if as_half else x.dtype)))
    return values


def _no_results(*_: object, **__: object) -> tuple[Meta, ...]:
    return ()


@op("save", "X ->", infer=_no_results, impure=True, differentiable=False)
def save(x: Tensor, *, file_path: str, overwrite: bool = True, save_as_fp16: bool = False) -> None:
    _write([x], file_path, overwrite, save_as_fp16)


@op("save_combine", "X* ->", infer=_no_results, impure=True, differentiable=False)
def save_combine(
    xs: Sequence[Tensor],
    *,
    file_path: str,
    overwrite: bool = True,
    save_as_fp16: bool = False,
    save_to_memory: bool = False,
) -> None:
    if save_to_memory:
        raise NotImplementedError(
            "save_to_memory is not supported. Use paddle.static.serialize_persistables."
        )
    _write(xs, file_path, overwrite, save_as_fp16)


# The shape rules declare no results, so the variables keep the shapes that they were given.
@op("load", "-> Out", infer=lambda **_: [], impure=True, differentiable=False, own_lod=True)
def load(*, file_path: str, load_as_fp16: bool = False, seek: int = -1, shape: Sequence[int] = ()) -> Tensor:
    """With `seek`, the part of that `shape` which starts so many elements in."""
    value = _read(file_path, load_as_fp16)[0]
    return value if seek < 0 else value.reshape(-1)[seek : seek + torch.Size(shape).numel()].reshape(shape)


@op("load_combine", "-> Out*", infer=lambda **_: [], impure=True, differentiable=False, own_lod=True)
def load_combine(
    *, file_path: str, load_as_fp16: bool = False, model_from_memory: bool = False
) -> list[Tensor]:
    if model_from_memory:
        raise NotImplementedError(
            "model_from_memory is not supported. Use paddle.static.deserialize_persistables."
        )
    return _read(file_path, load_as_fp16)
