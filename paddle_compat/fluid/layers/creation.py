"""Making tensors: variables, constants, ranges and random values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ... import tensor
from ..._core.checks import check_dtype, check_type
from ..._core.dtype import as_dtype
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn import parameters
from ...static import variables
from ...tensor import creation
from ...tensor.creation import Scalar, Shape, checked_shape
from ..legacy import legacy
from ._families import FLOATS, INDICES, REALS, expect, into

__all__ = """arange assign cast create_global_var create_parameter create_tensor diag diag_embed eye fill_constant
    fill_constant_batch_size_like full full_like gaussian_random gaussian_random_batch_size_like linspace meshgrid
    one_hot ones ones_like randint randn randperm range sampling_id tril triu uniform_random
    uniform_random_batch_size_like zeros zeros_like""".split()

cast, create_tensor = legacy(tensor.cast), tensor.create_tensor


@legacy
def assign(input: Any, output: Tensor | None = None) -> Tensor:
    return tensor.assign(input, output)


fill_constant, linspace = legacy(creation.fill_constant), legacy(creation.linspace)
create_parameter, create_global_var = parameters.create_parameter, variables.create_global_var
diag_embed = legacy(creation.diag_embed)


def _finished(result: Tensor, out: Tensor | None, device: str | None, stop_gradient: bool) -> Tensor:
    if device not in (None, "cpu", "gpu"):
        raise ValueError(f"device must be 'cpu', 'gpu' or None, not {device!r}.")
    result = into(out, result)
    result.stop_gradient = stop_gradient
    return result


@legacy
def fill_constant_batch_size_like(
    input: Tensor,
    shape: Sequence[int],
    dtype: Any,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Tensor:
    """`shape`, with the size at `output_dim_idx` taken from `input`."""
    return ops.fill_constant_batch_size_like(
        input,
        shape=shape,
        dtype=as_dtype(dtype),
        value=value,
        input_dim_idx=input_dim_idx,
        output_dim_idx=output_dim_idx,
    )


def ones(shape: Shape, dtype: Any, force_cpu: bool = False) -> Tensor:
    return fill_constant(shape, dtype, 1.0)


def zeros(shape: Shape, dtype: Any, force_cpu: bool = False, name: str | None = None) -> Tensor:
    return fill_constant(shape, dtype, 0.0)


def _like(x: Tensor, value: float, out: Tensor | None) -> Tensor:
    expect(REALS | {torch.bool}, x=x)
    if out is not None:
        expect(REALS | {torch.bool}, out=out)
    return into(out, ops.fill_any_like(x, value=value, dtype=x.dtype))


@legacy
def ones_like(x: Tensor, out: Tensor | None = None) -> Tensor:
    return _like(x, 1.0, out)


@legacy
def zeros_like(x: Tensor, out: Tensor | None = None) -> Tensor:
    return _like(x, 0.0, out)


@legacy
def full(
    shape: Shape,
    fill_value: Scalar,
    out: Tensor | None = None,
    dtype: Any = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: str | None = None,
) -> Tensor:
    return _finished(fill_constant(shape, dtype or "float32", fill_value), out, device, stop_gradient)


@legacy
def full_like(
    input: Tensor,
    fill_value: Scalar,
    out: Tensor | None = None,
    dtype: Any = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: str | None = None,
) -> Tensor:
    return _finished(creation.full_like(input, fill_value, dtype or "float32"), out, device, stop_gradient)


@legacy
def range(start: Scalar, end: Scalar, step: Scalar, dtype: Any, name: str | None = None) -> Tensor:
    return creation.arange(start, end, step, as_dtype(dtype))


def arange(
    start: Scalar, end: Scalar, step: Scalar = 1, dtype: Any = None, name: str | None = None
) -> Tensor:
    return range(start, end, step, "float32" if dtype is None else dtype)


@legacy
def eye(
    num_rows: int | Tensor,
    num_columns: int | Tensor | None = None,
    batch_shape: Sequence[int] | None = None,
    dtype: Any = "float32",
    name: str | None = None,
) -> Tensor:
    out = creation.eye(num_rows, num_columns, dtype)
    if batch_shape is None:
        return out
    check_type(batch_shape, "batch_shape", list)
    if any(size <= 0 for size in batch_shape):
        raise TypeError(f"The sizes in batch_shape must be positive, not {batch_shape}.")
    return ops.tile(out, repeat_times=[*batch_shape, 1, 1])


@legacy
def diag(diagonal: Tensor | np.ndarray) -> Tensor:
    """A square matrix with this vector on its diagonal."""
    diagonal = assign(diagonal) if isinstance(diagonal, np.ndarray) else diagonal
    expect(REALS, diagonal=diagonal)
    out = ops.diag(diagonal)
    out.stop_gradient = True
    return out


@legacy
def tril(input: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    return creation.tril(input, diagonal)


@legacy
def triu(input: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    return creation.triu(input, diagonal)


@legacy
def meshgrid(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    check_type(input, "input", (list, tuple))
    return creation.meshgrid(input)


@legacy
def one_hot(input: Tensor, depth: int | Tensor, allow_out_of_range: bool = False) -> Tensor:
    """Unlike `fluid.one_hot`, the row replaces the ids' last axis of size 1."""
    expect(INDICES, input=input)
    check_type(depth, "depth", (int, np.integer, Tensor))
    return ops.one_hot(input, depth=depth, allow_out_of_range=allow_out_of_range)


def _float(dtype: Any) -> Any:
    return check_dtype(dtype, "the result", FLOATS)


@legacy
def uniform_random(
    shape: Shape,
    dtype: Any = "float32",
    min: Scalar = -1.0,
    max: Scalar = 1.0,
    seed: int = 0,
    name: str | None = None,
) -> Tensor:
    return ops.uniform_random(shape=checked_shape(shape), dtype=_float(dtype), min=min, max=max, seed=seed)


@legacy
def gaussian_random(
    shape: Shape,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: Any = "float32",
    name: str | None = None,
) -> Tensor:
    return ops.gaussian_random(shape=checked_shape(shape), dtype=_float(dtype), mean=mean, std=std, seed=seed)


@legacy
def uniform_random_batch_size_like(
    input: Tensor,
    shape: Sequence[int],
    dtype: Any = "float32",
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
) -> Tensor:
    expect(FLOATS, input=input)
    check_type(shape, "shape", (list, tuple))
    axes = {"input_dim_idx": input_dim_idx, "output_dim_idx": output_dim_idx}
    return ops.uniform_random_batch_size_like(
        input, shape=shape, dtype=_float(dtype), min=min, max=max, seed=seed, **axes
    )


@legacy
def gaussian_random_batch_size_like(
    input: Tensor,
    shape: Sequence[int],
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: Any = "float32",
) -> Tensor:
    check_type(shape, "shape", (list, tuple))
    axes = {"input_dim_idx": input_dim_idx, "output_dim_idx": output_dim_idx}
    return ops.gaussian_random_batch_size_like(
        input, shape=shape, dtype=_float(dtype), mean=mean, std=std, seed=seed, **axes
    )


@legacy
def sampling_id(
    x: Tensor, min: float = 0.0, max: float = 1.0, seed: int = 0, dtype: Any = "float32"
) -> Tensor:
    """A column drawn for each row of probabilities."""
    return ops.sampling_id(x, min=min, max=max, seed=seed)


@legacy
def randint(
    low: int,
    high: int | None = None,
    shape: Shape | None = None,
    out: Tensor | None = None,
    dtype: Any = None,
    device: str | None = None,
    stop_gradient: bool = False,
    seed: int = 0,
    name: str | None = None,
) -> Tensor:
    low, high = (0, low) if high is None else (low, high)
    if low >= high:
        raise ValueError(f"low must be less than high, not {low} and {high}.")
    dtype = check_dtype(dtype or "int64", "the result", INDICES)
    sizes = checked_shape([1] if shape is None else shape)
    return _finished(ops.randint(low=low, high=high, shape=sizes, dtype=dtype, seed=seed), out, device, True)


@legacy
def randn(
    shape: Shape,
    out: Tensor | None = None,
    dtype: Any = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: str | None = None,
) -> Tensor:
    return _finished(gaussian_random(shape, dtype=dtype or "float32"), out, device, stop_gradient)


@legacy
def randperm(
    n: int,
    out: Tensor | None = None,
    dtype: Any = "int64",
    device: str | None = None,
    stop_gradient: bool = True,
    seed: int = 0,
) -> Tensor:
    if n < 1:
        raise ValueError(f"n must be positive, not {n}.")
    return _finished(
        ops.randperm(n=n, dtype=check_dtype(dtype, "the result", INDICES), seed=seed), out, device, True
    )
