"""Ops that report a tensor's shape, or show the same elements under another one."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _torch_private as private
from .._core.checks import check_axis
from .._core.dtype import BOOL, COMPLEX, FLOAT32_64, NUMBER, torch_dtype
from .._core.op_table import UNKNOWN, Meta, gradient, op
from .shape_rules import like_first, sizes

_RESHAPE_SLOTS = {"shape": "ShapeTensor* Shape"}


def element_count(shape: Sequence[int]) -> int:
    """The product of some sizes, or -1 if one is unknown."""
    return -1 if -1 in shape else math.prod(shape)


def _copy_zeros(old: Sequence[int], shape: Sequence[Any]) -> list[Any]:
    """A 0 in the new shape copies the old size at that position."""
    if 0 in shape[len(old) :] and 0 not in old:
        raise ValueError(f"A 0 in the shape {list(shape)} lies beyond the input's {len(old)} dimensions.")
    return [old[i] if size == 0 and i < len(old) else size for i, size in enumerate(shape)]


def _reshape_rule(x: Meta, *, shape: Sequence[Any]) -> Meta:
    if list(shape).count(-1) > 1 or any(size is not UNKNOWN and size < -1 for size in shape):
        raise ValueError(f"The shape {list(shape)} may hold one -1, and no other negative size.")
    new = list(sizes(_copy_zeros(x.shape, shape)))
    total = element_count(x.shape)
    if total > 0 and new.count(-1) == list(shape).count(-1):
        if -1 in new:
            new[new.index(-1)] = total // max(-math.prod(new), 1)
        if math.prod(new) != total:
            raise ValueError(f"The shape {list(shape)} doesn't fit {total} elements.")
    return Meta(tuple(new), x.dtype, x.lod_level if tuple(new[:1]) == x.shape[:1] else 0)


@op(
    "reshape2 reshape",
    "X -> Out",
    dtypes=NUMBER | BOOL | {torch.int16, torch.uint8},
    attr_slots=_RESHAPE_SLOTS,
    infer=_reshape_rule,
    view=True,
)
def reshape(x: Tensor, *, shape: Sequence[int] = ()) -> Tensor:
    if 0 in shape and (x.numel() or -1 in shape or not math.prod(_copy_zeros(x.shape, shape))):
        shape = _copy_zeros(x.shape, shape)
    return x.reshape(shape)


@gradient("reshape2", "X.shape Out@GRAD")
def reshape_grad(needs: Sequence[bool], x: torch.Size, grad: Tensor, **_: Any) -> Any:
    return [grad.reshape(x)]


def _transpose_rule(x: Meta, *, axis: Sequence[int]) -> Meta:
    order = [check_axis(a, len(x.shape), "perm") for a in axis]
    if sorted(order) != list(range(len(x.shape))):
        raise ValueError(f"perm must name each of the {len(x.shape)} axes once, not {list(axis)}.")
    return Meta(tuple(x.shape[a] for a in order), x.dtype)


@op(
    "transpose2 transpose",
    "X -> Out",
    dtypes=NUMBER | BOOL,
    ignores="data_format",
    kernels="trans_layout",
    spellings="perm=axis",
    infer=_transpose_rule,
    view=True,
)
def transpose(x: Tensor, *, axis: Sequence[int] = ()) -> Tensor:
    return x.permute(*axis) if axis else x.permute(())


@gradient("transpose2", "Out@GRAD")
def transpose_grad(needs: Sequence[bool], grad: Tensor, *, axis: Sequence[int] = ()) -> Any:
    return [grad.permute(sorted(range(len(axis)), key=lambda i: axis[i] % len(axis)))]


def _squeeze_rule(x: Meta, *, axes: Sequence[int]) -> Meta:
    if UNKNOWN in axes:
        return Meta((-1,) * max(len(x.shape) - len(axes), 0), x.dtype)
    named = {check_axis(axis, len(x.shape)) for axis in axes}
    gone = (1, -1) if named else (1,)  # An unknown size that the program names is taken to be 1.
    kept = [n for i, n in enumerate(x.shape) if n not in gone or (named and i not in named)]
    return Meta(tuple(kept), x.dtype, 0 if 0 in named else x.lod_level)


@op("squeeze2 squeeze", "X -> Out", infer=_squeeze_rule, view=True)
def squeeze(x: Tensor, *, axes: Sequence[int] = ()) -> Tensor:
    return x.squeeze(tuple({check_axis(axis, x.ndim) for axis in axes})) if axes else x.squeeze()


def _unsqueeze_rule(x: Meta, *, axes: Sequence[int]) -> Meta:
    if UNKNOWN in axes:
        return Meta((-1,) * (len(x.shape) + len(axes)), x.dtype)
    shape = list(x.shape)
    for axis in axes:
        shape.insert(check_axis(axis, len(shape) + 1), 1)
    return Meta(tuple(shape), x.dtype, x.lod_level if tuple(shape[:1]) == x.shape[:1] else 0)


@op(
    "unsqueeze2 unsqueeze",
    "X -> Out",
    attr_slots={"axes": "AxesTensorList* AxesTensor"},
    infer=_unsqueeze_rule,
    view=True,
)
def unsqueeze(x: Tensor, *, axes: Sequence[int] = ()) -> Tensor:
    for axis in axes:
        x = x.unsqueeze(axis)
    return x


def _flatten_range_rule(x: Meta, *, start_axis: int, stop_axis: int) -> Meta:
    start, stop = check_axis(start_axis, len(x.shape)), check_axis(stop_axis, len(x.shape)) + 1
    if start >= stop:
        raise ValueError(f"stop_axis {stop_axis} must not come before start_axis {start_axis}.")
    shape = (*x.shape[:start], element_count(x.shape[start:stop]), *x.shape[stop:])
    return Meta(shape, x.dtype, x.lod_level if start else 0)


@op("flatten_contiguous_range", "X -> Out", infer=_flatten_range_rule, view=True)
def flatten_range(x: Tensor, *, start_axis: int = 1, stop_axis: int = 1) -> Tensor:
    return x.flatten(start_axis, stop_axis)


def _matrix_rule(x: Meta, *, axis: int) -> Meta:
    shape = element_count(x.shape[:axis]), element_count(x.shape[axis:])
    return Meta(shape, x.dtype, x.lod_level if axis == 1 else 0)


@op("flatten2 flatten", "X -> Out", infer=_matrix_rule, view=True)
def flatten_to_matrix(x: Tensor, *, axis: int = 1) -> Tensor:
    if not 0 <= axis <= x.ndim:
        raise ValueError(f"axis must be in [0, {x.ndim}], not {axis}.")
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _shape_rule(x: Meta) -> Meta:
    return Meta((len(x.shape),), torch.int32)


@op("shape", "Input -> Out", infer=_shape_rule, differentiable=False, passes_lod=True)
def shape_of(x: Tensor) -> Tensor:
    return torch.tensor(
        (private.sparse_values(x) if x.is_sparse else x).shape, dtype=torch.int32, device=x.device
    )


@op("size", "Input -> Out", infer=lambda x: Meta((), torch.int64), differentiable=False, passes_lod=True)
def size(x: Tensor) -> Tensor:
    return torch.tensor(x.numel(), device=x.device)


@op("share_data", "X -> Out", infer=like_first, differentiable=False, view=True)
def share_data(x: Tensor) -> Tensor:
    return x.detach()


@op("as_complex", "X -> Out", dtypes=FLOAT32_64, view=True)
def as_complex(x: Tensor) -> Tensor:
    x = x.contiguous()
    return torch.view_as_complex(x.clone() if x.storage_offset() % 2 else x)


@op("as_real", "X -> Out", dtypes=COMPLEX, view=True)
def as_real(x: Tensor) -> Tensor:
    return torch.view_as_real(x.resolve_conj())


@op("as_strided", "input -> out", view=True)
def as_strided(x: Tensor, *, dims: Sequence[int] = (), stride: Sequence[int] = (), offset: int = 0) -> Tensor:
    return x.as_strided(dims, stride, offset // x.element_size())  # Paddle counts the offset in bytes.


@op("view_shape", "input -> out", view=True)
def view_shape(x: Tensor, *, dims: Sequence[int] = ()) -> Tensor:
    return reshape(x, shape=dims)


@op("view_dtype", "input -> out", view=True, differentiable=False)
def view_dtype(x: Tensor, *, dtype: int) -> Tensor:
    return x.view(torch_dtype(dtype))


@op("tensor_unfold", "input -> out", view=True)
def tensor_unfold(x: Tensor, *, axis: int, size: int, step: int) -> Tensor:
    return x.unfold(axis, size, step)
