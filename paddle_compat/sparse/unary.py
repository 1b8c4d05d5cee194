"""Functions of each stored value. What isn't stored stays 0."""

from collections.abc import Callable
from typing import Any

from .. import tensor as T
from .._core.tensor import Tensor
from ..tensor.sparsity import SparseTensor, sparse_operand

__all__ = """abs asin asinh atan atanh cast deg2rad expm1 isnan log1p neg pow rad2deg sin sinh sqrt square tan
    tanh""".split()


def on_values(function: Callable[[Tensor], Tensor]) -> Callable[..., SparseTensor]:
    def sparse_function(x: Tensor, name: str | None = None) -> SparseTensor:
        return sparse_operand(x)._with(function(x.values()))

    sparse_function.__name__ = sparse_function.__qualname__ = function.__name__
    return sparse_function


sin, tan, asin, atan, sinh, tanh = map(on_values, (T.sin, T.tan, T.asin, T.atan, T.sinh, T.tanh))
asinh, atanh, sqrt, square, log1p = map(on_values, (T.asinh, T.atanh, T.sqrt, T.square, T.log1p))
abs, neg, expm1, isnan, deg2rad, rad2deg = map(
    on_values, (T.abs, T.neg, T.expm1, T.isnan, T.deg2rad, T.rad2deg)
)


def pow(x: Tensor, factor: float, name: str | None = None) -> SparseTensor:
    return sparse_operand(x)._with(T.pow(x.values(), float(factor)))


def cast(
    x: Tensor, index_dtype: Any = None, value_dtype: Any = None, name: str | None = None
) -> SparseTensor:
    out = sparse_operand(x)._with(x.values().astype(x.dtype if value_dtype is None else value_dtype))
    if index_dtype is not None:
        out._indices = out._indices.astype(index_dtype)
    return out
