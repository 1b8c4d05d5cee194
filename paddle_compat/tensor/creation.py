"""Making tensors: constants, ranges, and diagonal and triangular matrices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .._core.checks import check_choice, check_dtype, check_type
from .._core.dtype import BOOL, INT32_64, NUMBER, REAL, VarType, as_dtype, torch_dtype
from .._core.errors import ArgumentTypeError
from .._core.namespace import lazy_names
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import write_to
from .._ops import ops
from .._ops.creation import range_length
from ._keywords import creator, with_out
from ._methods import inplace, method
from ._operands import FLOAT_TYPES, check_early_dtype, check_tensors, in_dtype
from .conversion import assign

__all__ = """arange cartesian_prod combinations diag diag_embed diagflat empty empty_like eye
    fill_constant full full_like linspace logspace meshgrid ones ones_like range tril tril_ tril_indices triu
    triu_ triu_indices vander zeros zeros_like""".split()

# Paddle's module of this name has these too.
__getattr__ = lazy_names(
    __name__,
    {
        "tensor": "cauchy_ clone complex create_tensor geometric_ polar to_tensor",
    },
)

Shape = Sequence[int | Tensor] | Tensor
Scalar = float | Tensor


def checked_shape(shape: Any) -> Any:
    """A `shape` argument as an op's attribute: a tensor of sizes, or a list of sizes and tensors."""
    if type(shape) in (list, tuple) and all(type(size) is int for size in shape):
        return shape
    if isinstance(shape, Tensor):
        check_dtype(shape.dtype, "shape", INT32_64)
        return shape
    if isinstance(shape, int | np.integer | np.ndarray) and not state.static:
        shape = np.ravel(shape).tolist()
    check_type(shape, "shape", (list, tuple, Tensor))
    sizes = []
    for size in shape:
        if isinstance(size, Tensor):
            check_dtype(size.dtype, "shape", INT32_64)
        elif not isinstance(size, int | np.integer) and (state.static or size != int(size)):
            raise ArgumentTypeError(f"The sizes in shape must be integers, not {size!r}.")
        sizes.append(size if isinstance(size, Tensor) else int(size))
    return sizes


def _number(value: Any) -> Any:
    """A fill value, which may also be a string such as "inf" or an array of one element."""
    if type(value) in (int, float):
        return value
    if isinstance(value, str):
        return int(value) if value.lstrip("-").isdigit() else float(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.item()
    check_type(value, "The fill value", (int, float, complex, Tensor))
    return value


def fill_constant(
    shape: Shape,
    dtype: Any,
    value: Scalar,
    force_cpu: bool = False,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    result = ops.fill_constant(shape=checked_shape(shape), value=_number(value), dtype=as_dtype(dtype))
    if out is not None:
        check_early_dtype(out, {torch_dtype(dtype)})
        write_to(out, result).stop_gradient = True
    return result if out is None else out


@creator
def full(shape: Shape, fill_value: Scalar, dtype: Any = None, name: str | None = None) -> Tensor:
    if dtype is None and state.level.fill_value_sets_dtype:
        kinds = {bool: VarType.BOOL, complex: VarType.COMPLEX128}
        dtype = kinds.get(type(fill_value))
    return fill_constant(shape, _or_default(dtype), fill_value)


@creator
def zeros(shape: Shape, dtype: Any = None, name: str | None = None) -> Tensor:
    return fill_constant(shape, _or_default(dtype), 0.0)


def _or_default(dtype: Any) -> Any:
    return VarType.FP32 if dtype is None and not state.level.creation_follows_default_dtype else dtype


@creator
def ones(shape: Shape, dtype: Any = None, name: str | None = None) -> Tensor:
    return fill_constant(shape, _or_default(dtype), 1.0)


@creator
def empty(shape: Shape, dtype: Any = None, name: str | None = None) -> Tensor:
    return ops.empty(shape=checked_shape(shape), dtype=as_dtype(dtype))


@creator
def full_like(x: Tensor, fill_value: Scalar, dtype: Any = None, name: str | None = None) -> Tensor:
    check_tensors(x)
    dtype = as_dtype(x.dtype if dtype is None else dtype)
    out = ops.fill_any_like(x, value=_number(fill_value), dtype=dtype)
    check_early_dtype(out, NUMBER | BOOL | {torch.int16, torch.uint8})
    return out


@creator
def zeros_like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    return full_like(x, 0, dtype)


@creator
def ones_like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    return full_like(x, 1, dtype)


@creator
def empty_like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    if isinstance(x, np.ndarray):
        return empty(x.shape, x.dtype if dtype is None else dtype)
    return full_like(x, 0, dtype)


def _as_input(value: Any, dtype: VarType) -> Tensor:
    if isinstance(value, Tensor):
        return in_dtype(value, dtype)
    return ops.fill_constant(shape=[1], value=_number(value), dtype=dtype)


def _with_length(out: Tensor, length: Any) -> Tensor:
    """Tell a program the length of a range, where the arguments fix it."""
    if out._is_variable and not isinstance(length, Tensor):
        out._shape = (int(length),)  # type: ignore[attr-defined]
    return out


@creator
def arange(
    start: Scalar = 0, end: Scalar | None = None, step: Scalar = 1, dtype: Any = None, name: str | None = None
) -> Tensor:
    if end is None:
        start, end = 0, start
    bounds = (start, end, step)
    if dtype is None:
        floats = (
            v.dtype in FLOAT_TYPES if isinstance(v, Tensor) else isinstance(v, float | np.floating)
            for v in bounds
        )
        dtype = None if any(floats) and state.level.arange_follows_floats else VarType.INT64
    dtype = check_dtype(dtype, "the range", REAL) if state.static else as_dtype(dtype)
    # Half types can't hold the bounds exactly.
    exact = VarType.FP32 if dtype in (VarType.FP16, VarType.BF16) else dtype
    out = ops.range(*(_as_input(v, exact) for v in bounds))
    if state.static and not any(isinstance(v, Tensor) for v in bounds):
        _with_length(out, range_length(_number(start), _number(end), _number(step), torch_dtype(exact)))
    return in_dtype(out, dtype)


@creator
def range(
    start: Scalar = 0,
    end: Scalar | None = None,
    step: Scalar = 1,
    dtype: Any = None,
    *,
    name: str | None = None,
) -> Tensor:
    """Like `arange`, but `end` is included, and the default type is float."""
    if end is None:
        start, end = 0, start
    first, last, stride = (_as_input(bound, VarType.FP64) for bound in (start, end, step))
    count = ops.floor((last - first) / stride) + 1
    return in_dtype(arange(count, dtype=VarType.FP64) * stride + first, as_dtype(dtype))


def _spaced(type: str, num: int | Tensor, dtype: Any, **ends: Scalar) -> Tensor:
    dtype = check_dtype(_or_default(dtype), "the result", REAL)
    check_type(num, "num", (int, np.integer, Tensor))
    if isinstance(num, Tensor) and state.static:
        check_dtype(num.dtype, "num", {*INT32_64})
    for name, end in ends.items():
        check_type(end, name, (int, float, np.number, Tensor))
        if isinstance(end, Tensor) and state.static:
            check_dtype(end.dtype, name, REAL)
            if (end.dtype, dtype) in _LOSSY:
                raise ValueError(f"{name} is {end.dtype}, which may overflow the result's {dtype}.")
    start, stop, *base = (_as_input(end, dtype) for end in ends.values())
    return _with_length(
        getattr(ops, type)(start, stop, _as_input(num, VarType.INT32), *base, dtype=dtype), num
    )


_LOSSY = {(VarType.FP64, VarType.FP32), (VarType.FP64, VarType.INT32), (VarType.INT64, VarType.INT32)}


@creator
def linspace(
    start: Scalar, stop: Scalar, num: int | Tensor, dtype: Any = None, name: str | None = None
) -> Tensor:
    return _spaced("linspace", num, dtype, start=start, stop=stop)


@creator
def logspace(
    start: Scalar,
    stop: Scalar,
    num: int | Tensor,
    base: Scalar = 10.0,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    return _spaced("logspace", num, dtype, start=start, stop=stop, base=base)


def _check_count(value: Any, name: str) -> None:
    if not isinstance(value, Tensor) and not (isinstance(value, int | np.integer) and value >= 0):
        raise ArgumentTypeError(f"{name} must be an integer that is not negative, not {value!r}.")


@creator
def eye(
    num_rows: int | Tensor,
    num_columns: int | Tensor | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    columns = num_rows if num_columns is None else num_columns
    _check_count(num_rows, "num_rows")
    _check_count(columns, "num_columns")
    out = ops.eye(num_rows=num_rows, num_columns=columns, dtype=as_dtype(_or_default(dtype)))
    check_early_dtype(out, NUMBER)
    return out


@method
@with_out
def diag(x: Tensor, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Tensor:
    """A matrix with the vector `x` on a diagonal, or a diagonal of the matrix `x`."""
    check_type(offset, "offset", (int, np.integer))
    check_type(padding_value, "padding_value", (int, float))
    return ops.diag_v2(x, offset=offset, padding_value=padding_value)


@method
def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    check_tensors(x)
    return diag(x if x.ndim <= 1 else x.flatten(), offset)


@method
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Matrices, over the axes `dim1` and `dim2`, whose diagonals are the last axis of `input`."""
    x = input if isinstance(input, Tensor) else assign(input)
    return ops.diag_embed(x, offset=offset, dim1=dim1, dim2=dim2)


def _triangle(name: str, lower: bool) -> Callable[..., Tensor]:
    def function(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
        check_tensors(x)
        if x.ndim < 2:
            raise ValueError(f"The x shape in {function.__name__} must be at least 2-D, not {list(x.shape)}.")
        if not isinstance(diagonal, int | np.integer | Tensor):
            raise TypeError(f"The diagonal in {function.__name__} must be a python Int, not {diagonal!r}.")
        return ops.tril_triu(x, diagonal=diagonal, lower=lower)

    function.__name__ = function.__qualname__ = name
    return method(with_out(function))


tril, triu = _triangle("tril", True), _triangle("triu", False)
tril_, triu_ = inplace(tril), inplace(triu)


def _triangle_sizes(row: int, col: int | None, offset: int) -> tuple[int, int]:
    col = row if col is None else col
    _check_count(row, "row")
    _check_count(col, "col")
    check_type(offset, "offset", int)
    return row, col


def tril_indices(row: int, col: int | None, offset: int = 0, dtype: Any = "int64") -> Tensor:
    rows, cols = _triangle_sizes(row, col, offset)
    return ops.tril_indices(rows=rows, cols=cols, offset=offset, dtype=as_dtype(dtype))


def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: Any = "int64") -> Tensor:
    row, col = _triangle_sizes(row, col, offset)
    return ops.triu_indices(row=row, col=col, offset=offset, dtype=as_dtype(dtype))


def meshgrid(*args: Any, name: str | None = None, indexing: str | None = "ij") -> list[Tensor]:
    """A grid for each vector, which may be given one by one or in a list."""
    check_choice(indexing, "indexing", ("ij", "xy", None))
    vectors = list(args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args)
    if indexing != "xy" or len(vectors) < 2:
        return ops.meshgrid(vectors)
    second, first, *rest = ops.meshgrid([vectors[1], vectors[0], *vectors[2:]])
    return [first, second, *rest]


def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A row for each way to take one value from each vector."""
    return ops.cartesian_prod(x)


@method
def combinations(x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None) -> Tensor:
    """A row for each way to choose `r` of a vector's values."""
    check_tensors(x)
    if x.ndim != 1:
        raise TypeError(f"x must have 1 dimension, not {x.ndim}.")
    if not isinstance(r, int) or r < 0:
        raise ValueError(f"r must be an integer that is not negative, not {r!r}.")
    return ops.combinations(x, r=r, with_replacement=with_replacement)


@method
def vander(x: Tensor, n: int | None = None, increasing: bool = False, name: str | None = None) -> Tensor:
    """The matrix whose columns are the first `n` powers of a vector."""
    check_tensors(x)
    if x.ndim != 1:
        raise ValueError(f"x must have 1 dimension, not {x.ndim}.")
    if n is not None and n < 0:
        raise ValueError(f"n must not be negative, but is {n}.")
    return ops.vander(x, n=-1 if n is None else n, increasing=increasing)
