"""Products of vectors and of tensors of any rank."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor

from .. import kernels
from .._core.dtype import COMPLEX, FLOAT, NUMBER
from .._core.op_table import op
from .matmul import same_type

#: The `dim` of `cross` that means the first axis of size 3.
FIRST_OF_THREE = 9
_BOTH = {"X": NUMBER, "Y": NUMBER}


@op("dot", "X Y -> Out", dtypes=_BOTH)
def dot(x: Tensor, y: Tensor) -> Tensor:
    if x.shape != y.shape or x.ndim not in (1, 2):
        raise ValueError(
            f"dot takes two vectors or matrices of one shape, not {list(x.shape)} and {list(y.shape)}."
        )
    x, y = same_type(x, y)
    return (x * y).sum(-1, dtype=x.dtype)


@op("vecdot", "X Y -> Out", dtypes=_BOTH)
def vecdot(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    return (x.conj() * y).sum(axis)


@op("inner", "X Y -> Out", dtypes={"X": FLOAT | COMPLEX, "Y": FLOAT | COMPLEX})
def inner(x: Tensor, y: Tensor) -> Tensor:
    x, y = same_type(x, y)
    return x * y if 1 in (x.numel(), y.numel()) else torch.inner(x, y)


@op("outer", "X Y -> Out", dtypes=_BOTH)
def outer(x: Tensor, y: Tensor) -> Tensor:
    x, y = same_type(x, y)
    return torch.outer(x.reshape(-1), y.reshape(-1))


@op("kron", "X Y -> Out", dtypes=_BOTH)
def kron(x: Tensor, y: Tensor) -> Tensor:
    x, y = same_type(x, y)
    return torch.kron(x.contiguous(), y.contiguous())


@op("cross", "X Y -> Out", dtypes=_BOTH)
def cross(x: Tensor, y: Tensor, *, dim: int = FIRST_OF_THREE) -> Tensor:
    if x.shape != y.shape:
        raise ValueError(f"The shapes {list(x.shape)} and {list(y.shape)} must be equal.")
    if dim == FIRST_OF_THREE:
        if 3 not in x.shape:
            raise ValueError(f"cross needs an axis of size 3, but the shape is {list(x.shape)}.")
        dim = x.shape.index(3)
    return torch.linalg.cross(x, y, dim=dim)


@op("trace", "Input -> Out", dtypes=NUMBER)
def trace(x: Tensor, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return x.diagonal(offset, axis1, axis2).sum(-1, dtype=x.dtype)


@op("tensordot", "X Y -> Out", dtypes={"X": FLOAT | COMPLEX, "Y": FLOAT | COMPLEX})
def tensordot(x: Tensor, y: Tensor, *, axes_x: Sequence[int] = (), axes_y: Sequence[int] = ()) -> Tensor:
    return torch.tensordot(*same_type(x, y), dims=(list(axes_x), list(axes_y)))


def _onto_diagonals(values: Tensor, labels: str, wanted: str) -> Tensor:
    """`values`, whose axes are `labels`, in a tensor of zeros whose axes repeat some of those labels."""
    hidden = "?" * (values.ndim - len(labels.replace("...", "")))
    sizes = dict(zip(labels.replace("...", hidden), values.shape))
    start = max(labels.find("..."), 0)
    shape: list[int] = []
    for label in wanted.replace("...", "."):
        shape += values.shape[start : start + len(hidden)] if label == "." else [sizes[label]]
    out = values.new_zeros(shape)
    torch.einsum(f"{wanted}->{labels}", out).copy_(values)  # Taking diagonals gives a view.
    return out


@op("einsum", "Operands* -> Out", dtypes=NUMBER)
def einsum(operands: Sequence[Tensor], *, equation: str) -> Tensor:
    dtypes = [x.dtype for x in operands]
    dtype = reduce(torch.promote_types, dtypes)
    if not dtype.is_complex and dtypes.count(dtype) < len(dtypes):
        raise ValueError("The operands of einsum must have one dtype.")
    working = torch.float32 if kernels.half_matmul.needs_upcast(operands[0]) else dtype
    sources, arrow, wanted = equation.replace(" ", "").partition("->")
    labels = "".join(dict.fromkeys(wanted)).replace(".", "...")
    out = torch.einsum(
        sources + arrow + labels, *[x if x.dtype is working else x.to(working) for x in operands]
    )
    out = out if working is dtype else out.to(dtype)
    if labels != wanted:
        return _onto_diagonals(out, labels, wanted)
    return out.clone() if len(operands) == 1 else out  # One operand may only have been permuted.
