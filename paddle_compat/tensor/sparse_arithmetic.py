"""The functions of `paddle.sparse` that are also a sparse tensor's operators."""

from .._core.tensor import Tensor
from .._ops import ops
from .arithmetic import divide as divide_dense
from .creation import ones
from .sparsity import SparseTensor, sparse_operand


def _pair(x: Tensor, y: Tensor) -> tuple[SparseTensor, SparseTensor]:
    x = sparse_operand(x)
    y = sparse_operand(y, x._is_csr)
    if x._shape != y._shape or x._values.ndim != y._values.ndim:
        raise ValueError(f"The shapes {x.shape} and {y.shape}, and their sparse axes, must be equal.")
    return x, y if y._values.dtype is x._values.dtype else y._with(y._values.astype(x.dtype))


def add(x: Tensor, y: Tensor, name: str | None = None) -> SparseTensor:
    """A dense `y` is a bias: it is added to each stored row of values."""
    if not isinstance(y, SparseTensor):
        return sparse_operand(x)._with(x.values() + y)
    x = sparse_operand(x, y._is_csr)
    if x._shape != y._shape:
        raise ValueError(f"The shapes {x.shape} and {y.shape} must be equal.")
    if x._indices is y._indices:  # As in a residual block. Paddle too keeps their order.
        return x._with(x._values + y._values.astype(x.dtype))
    indices, values = ops.sparse_add_stored(x._indices, x._values, y._indices, y._values)
    return SparseTensor(indices, values, x._shape, x._is_csr)


def subtract(x: Tensor, y: Tensor, name: str | None = None) -> SparseTensor:
    return add(x, -y)


def multiply(x: Tensor, y: Tensor | float, name: str | None = None) -> SparseTensor:
    if not isinstance(y, Tensor):
        return sparse_operand(x)._with(x.values() * y)
    x, y = _pair(x, y)
    return x._with(x._values * y._at(x))


def divide(x: Tensor, y: Tensor | float, name: str | None = None) -> SparseTensor:
    """By a tensor, 0 / 0 is NaN, so as in Paddle the result stores every position."""
    if not isinstance(y, Tensor):
        return sparse_operand(x)._with(x.values() / y)
    x, y = _pair(x if x.values().is_floating_point() or x.values().is_complex() else x.astype("float32"), y)
    everywhere = ones(x._sparse_sizes, "bool").nonzero().t().astype(x._indices.dtype)
    quotients = divide_dense(x.to_dense(), y.to_dense()).flatten(0, x.sparse_dim() - 1)
    return SparseTensor(everywhere, quotients, x.shape, x._is_csr)


def product_shape(x: Tensor, y: Tensor) -> list[int]:
    left, right = list(x.shape), list(y.shape)
    if min(len(left), len(right)) < 2 or left[:-2] != right[:-2] or left[-1] != right[-2]:
        raise ValueError(f"Matrices of shapes {left} and {right} can't be multiplied.")
    if any(isinstance(operand, SparseTensor) and operand.dense_dim() for operand in (x, y)):
        raise ValueError("Every axis of a sparse matrix must be sparse.")
    return [*left[:-1], right[-1]]


def matmul(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The result is dense if `y` is."""
    x, shape = sparse_operand(x), product_shape(x, y)
    if not isinstance(y, SparseTensor):
        return ops.sparse_times_dense(x._indices, x._values, y, sizes=x.shape)
    indices, values = ops.sparse_times_sparse(x._indices, x._values, y._indices, y._values)
    return SparseTensor(indices, values, shape, x._is_csr)


_OPERATORS = {
    "add": add,
    "sub": subtract,
    "mul": multiply,
    "rmul": multiply,
    "truediv": divide,
    "matmul": matmul,
}
for _name, _function in _OPERATORS.items():
    setattr(SparseTensor, f"__{_name}__", _function)
