"""Reshaping, joining, slicing, gathering and padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ... import tensor
from ..._core.checks import check_type
from ..._core.dtype import VarType
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._graph.variable import Variable
from ..._ops import ops
from ...nn.named_activation import activate
from ...tensor._arguments import integers
from ...tensor.creation import Shape
from ..legacy import legacy
from ._families import FLOATS, INDICES, REALS, expect

__all__ = """concat crop crop_tensor expand expand_as flatten flip gather gather_nd index_sample index_select
    multiplex pad pad2d pad_constant_like rank reshape reverse roll scatter scatter_nd scatter_nd_add shape
    shard_index size slice split squeeze stack strided_slice t transpose unbind unsqueeze unstack""".split()

transpose, t, shard_index = legacy(tensor.transpose), legacy(tensor.t), legacy(tensor.shard_index)
slice, unstack, unbind = legacy(tensor.slice), legacy(tensor.unstack), legacy(tensor.unbind)
multiplex, scatter_nd = legacy(tensor.multiplex), legacy(tensor.scatter_nd)
index_sample, shape = legacy(tensor.index_sample), legacy(tensor.shape)


@legacy
def rank(input: Tensor) -> Tensor:
    check_type(input, "input", Tensor)
    return ops.assign_value(shape=[1], dtype=VarType.INT32, values=[input.ndim])


@legacy
def size(input: Tensor) -> Tensor:
    expect(REALS | {torch.bool}, input=input)
    return ops.size(input)


@legacy
def reshape(
    x: Tensor,
    shape: Shape,
    actual_shape: Tensor | None = None,
    act: str | None = None,
    inplace: bool = False,
    name: str | None = None,
) -> Tensor:
    """`actual_shape` overrides `shape` when the program runs. With `inplace`, a program's `x` is the result."""
    check_type(actual_shape, "actual_shape", (Tensor, type(None)))
    sizes = integers(shape, "shape")
    out = ops.reshape2(x, shape=sizes if actual_shape is None else actual_shape)
    if actual_shape is not None and isinstance(out, Variable):
        out._shape = tuple(ops.reshape2(x, shape=sizes).shape)
    if inplace and isinstance(x, Variable) and not (x.persistable or state.convert):
        x.need_check_feed = False
        x._set_meta(out._meta)
        out = write_to(x, out)
    return activate(out, act)


@legacy
def flatten(x: Tensor, axis: int = 1, name: str | None = None) -> Tensor:
    """A matrix, whose rows are the axes before `axis`."""
    expect(REALS | {torch.int8, torch.uint8}, x=x)
    if not isinstance(axis, int) or not 0 <= axis <= x.ndim:
        raise ValueError(f"axis must be an int from 0 to {x.ndim}, not {axis!r}.")
    return ops.flatten2(x, axis=axis)


@legacy
def squeeze(input: Tensor, axes: Shape, name: str | None = None) -> Tensor:
    return ops.squeeze2(input, axes=integers(axes, "axes"))


@legacy
def unsqueeze(input: Tensor, axes: int | Shape, name: str | None = None) -> Tensor:
    return tensor.unsqueeze(input, axes)


@legacy
def concat(input: Sequence[Tensor] | Tensor, axis: int | Tensor = 0, name: str | None = None) -> Tensor:
    return tensor.concat(input, axis)


@legacy
def stack(x: Sequence[Tensor] | Tensor, axis: int | None = 0, name: str | None = None) -> Tensor:
    if state.level.stack_takes_bare_tensor and isinstance(x, Tensor) and x.type != VarType.LOD_TENSOR_ARRAY:
        x = [x]
    return tensor.stack(x, axis or 0)


@legacy
def split(
    input: Tensor, num_or_sections: Any, dim: int | Tensor = -1, name: str | None = None
) -> list[Tensor]:
    return tensor.split(input, num_or_sections, dim)


@legacy
def expand(x: Tensor, expand_times: Shape, name: str | None = None) -> Tensor:
    """`x` tiled this many times along each axis."""
    expect(REALS | {torch.bool}, x=x)
    times = expand_times if isinstance(expand_times, Tensor) else integers(expand_times, "expand_times")
    if x._is_variable and x.dtype == VarType.BOOL and x.stop_gradient:
        raise ValueError("expand takes a bool variable only if its stop_gradient is False.")
    return ops.expand(x, expand_times=times)


@legacy
def expand_as(x: Tensor, target_tensor: Tensor, name: str | None = None) -> Tensor:
    expect(REALS | {torch.bool}, x=x, target_tensor=target_tensor)
    return ops.expand_as(x, target_tensor)


@legacy
def reverse(x: Tensor, axis: int | Shape) -> Tensor:
    return ops.reverse(x, axis=integers(axis, "axis", single=True))


@legacy
def flip(input: Tensor, dims: Sequence[int], name: str | None = None) -> Tensor:
    return tensor.flip(input, dims)


@legacy
def roll(input: Tensor, shifts: int | Sequence[int], dims: int | Sequence[int] | None = None) -> Tensor:
    return tensor.roll(input, shifts, dims)


@legacy
def strided_slice(input: Tensor, axes: Sequence[int], starts: Shape, ends: Shape, strides: Shape) -> Tensor:
    return tensor.strided_slice(input, axes, starts, ends, strides)


@legacy
def crop(
    x: Tensor, shape: Shape | None = None, offsets: Shape | None = None, name: str | None = None
) -> Tensor:
    """A tensor given as `shape` lends its own shape, not its values."""
    expect(FLOATS, x=x)
    sizes, starts = shape, [0] * x.ndim if offsets is None else offsets
    if isinstance(sizes, Tensor):
        return ops.crop(x, sizes, offsets=starts)
    return ops.crop(x, shape=integers(sizes, "shape"), offsets=starts)


@legacy
def crop_tensor(
    x: Tensor, shape: Shape | None = None, offsets: Shape | None = None, name: str | None = None
) -> Tensor:
    expect(REALS - {torch.float16}, x=x)
    if isinstance(shape, Tensor):
        return ops.crop_tensor(x, shape=shape, offsets=[0] * x.ndim if offsets is None else offsets)
    return tensor.crop(x, integers(shape, "shape"), offsets)


@legacy
def gather(input: Tensor, index: Tensor, overwrite: bool = True) -> Tensor:
    expect(REALS | {torch.uint8}, input=input)
    expect(INDICES, index=index)
    return ops.gather(input, index)


@legacy
def gather_nd(input: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    return tensor.gather_nd(input, index)


@legacy
def index_select(input: Tensor, index: Tensor, dim: int = 0) -> Tensor:
    return tensor.index_select(input, index, dim)


@legacy
def scatter(
    input: Tensor, index: Tensor, updates: Tensor, name: str | None = None, overwrite: bool = True
) -> Tensor:
    return ops.scatter(input, index, updates, overwrite=overwrite)


@legacy
def scatter_nd_add(ref: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    return tensor.scatter_nd_add(ref, index, updates)


@legacy
def pad(
    x: Tensor, paddings: Sequence[int], pad_value: float | Tensor = 0.0, name: str | None = None
) -> Tensor:
    """`paddings` has the amounts before and after each axis, from the first."""
    expect(REALS | {torch.complex64, torch.complex128}, x=x)
    check_type(pad_value, "pad_value", (int, float, np.number, Tensor))
    return ops.pad(x, paddings=paddings, pad_value=pad_value)


@legacy
def pad_constant_like(x: Tensor, y: Tensor, pad_value: float = 0.0, name: str | None = None) -> Tensor:
    """`y`, padded at the end of each axis to `x`'s shape."""
    expect(REALS, y=y)
    return ops.pad_constant_like(x, y, pad_value=float(pad_value))


@legacy
def pad2d(
    input: Tensor,
    paddings: Shape = (0, 0, 0, 0),
    mode: str = "constant",
    pad_value: float = 0.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """`paddings` is top, bottom, left, right."""
    expect(REALS, input=input)
    assert mode in ("constant", "reflect", "edge"), (
        f"mode must be 'constant', 'reflect' or 'edge', not {mode!r}."
    )
    return ops.pad2d(input, paddings=paddings, mode=mode, pad_value=pad_value, data_format=data_format)
