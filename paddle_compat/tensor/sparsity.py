"""Sparse tensors, and the Tensor methods that make and read them. `paddle.sparse` has the functions."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .._core.errors import ArgumentTypeError
from .._core.tensor import Tensor
from .._ops import ops
from ._methods import method

__all__: list[str] = []


def _of_values(name: str) -> Any:
    return property(lambda x: getattr(x._values, name), lambda x, value: setattr(x._values, name, value))


def _each_value(name: str) -> Callable[..., Any]:
    return lambda x, *args, **kwargs: x._with(getattr(x._values, name)(*args, **kwargs))


class SparseTensor(Tensor):
    """Indices and values, each a dense Tensor, so that gradients and programs need nothing new.

    CSR is the same with its positions sorted, and its row offsets are made when they are asked for. torch's own layouts
    would not do: a batch of CSR matrices must have one count there, and its gradients reorder repeated positions.
    """

    __slots__ = ("_indices", "_is_csr", "_shape", "_values")

    def __init__(self, indices: Tensor, values: Tensor, shape: Sequence[int], is_csr: bool = False) -> None:
        self._indices, self._values, self._shape, self._is_csr = indices, values, [*shape], is_csr

    def _with(self, values: Tensor) -> "SparseTensor":
        """Other values at the same positions."""
        shape = [*self._sparse_sizes, *values.shape[1:]]
        indices = self._indices if values._is_variable else self._indices.to(values.place)
        return SparseTensor(indices, values, shape, self._is_csr)

    def _merged(self, is_csr: bool = False) -> "SparseTensor":
        indices, values = ops.sparse_merge(self._indices, self._values)
        return SparseTensor(indices, values, self._shape, is_csr)

    def _at(self, other: "SparseTensor") -> Tensor:
        """This tensor's values at the positions of `other`."""
        if self._indices is other._indices:
            return self._values
        return ops.sparse_lookup(*ops.sparse_merge(self._indices, self._values), other._indices)

    @property
    def _sparse_sizes(self) -> list[int]:
        return self._shape[: self._indices.shape[0]]

    @property
    def _t(self) -> NoReturn:  # type: ignore[override]
        raise ArgumentTypeError(
            "This needs a dense tensor. Use paddle.sparse's functions, or to_dense() or values()."
        )

    @property
    def shape(self) -> list[int]:
        return list(self._shape)

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def grad(self) -> "SparseTensor | None":
        return None if (grad := self._values.grad) is None else self._with(grad)

    _is_variable, dtype, place, stop_gradient = map(
        _of_values, ("_is_variable", "dtype", "place", "stop_gradient")
    )
    is_leaf, retain_grads, clear_grad = map(_of_values, ("is_leaf", "retain_grads", "clear_grad"))
    clear_gradient = clear_grad
    detach, clone, astype, cpu, cuda, to = map(
        _each_value, ("detach", "clone", "astype", "cpu", "cuda", "to")
    )
    __neg__ = _each_value("__neg__")
    __hash__ = Tensor.__hash__

    def backward(self, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:  # type: ignore[override]
        seed = None if grad_tensor is None else values_at(grad_tensor, self)
        self._values.backward(seed, retain_graph)

    def copy_(self, other: "SparseTensor", blocking: bool = True) -> "SparseTensor":
        twin = sparse_operand(other)._with(other._values.detach().clone())
        SparseTensor.__init__(self, twin._indices, twin._values, twin._shape, twin._is_csr)
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "SparseTensor":
        twin = self.detach().clone()
        twin.stop_gradient = self.stop_gradient
        return twin

    def is_sparse(self) -> bool:
        return True

    def is_dense(self) -> bool:
        return False

    def is_sparse_coo(self) -> bool:
        return not self._is_csr

    def is_sparse_csr(self) -> bool:
        return self._is_csr

    def __repr__(self) -> str:
        parts = {"crows": crows, "cols": cols} if self._is_csr else {"indices": indices}
        shown = (
            f"{name}={part(self).numpy().tolist()}" for name, part in (parts | {"values": values}).items()
        )
        head = f"Tensor(shape={self._shape}, dtype={self.dtype!r}, place={self.place}, "
        head += f"stop_gradient={self.stop_gradient}"
        return ",\n       ".join([head, *([] if self._is_variable else shown)]) + ")"

    __str__ = __repr__


def sparse_operand(x: Any, is_csr: bool | None = None) -> SparseTensor:
    if not isinstance(x, SparseTensor) or (is_csr is not None and is_csr != x._is_csr):
        kind = {None: "sparse", False: "sparse COO", True: "sparse CSR"}[is_csr]
        raise ArgumentTypeError(f"This needs a {kind} tensor.")
    return x


def values_at(x: Tensor, pattern: SparseTensor) -> Tensor:
    """The values of a dense or sparse tensor at the positions of `pattern`."""
    if list(x.shape) != pattern._shape:
        raise ValueError(f"The shapes {list(x.shape)} and {pattern._shape} must be equal.")
    return x._at(pattern) if isinstance(x, SparseTensor) else ops.gather_nd(x, pattern._indices.t())


def keeping_gradient(x: SparseTensor) -> SparseTensor:
    """A tensor that a user has made has a `grad` after a backward pass, though it is no leaf."""
    if not (x._is_variable or x.stop_gradient or x.is_leaf):
        x.retain_grads()
    return x


@method
def to_sparse_coo(x: Tensor, sparse_dim: int) -> SparseTensor:
    """The first `sparse_dim` axes are sparse, and a position is stored if any value there is not 0."""
    if isinstance(x, SparseTensor):
        return SparseTensor(x._indices, x._values, x._shape)
    if not 0 < sparse_dim <= x.ndim:
        raise ValueError(f"sparse_dim must be from 1 to {x.ndim}, not {sparse_dim}.")
    indices, values = ops.sparse_from_dense(x, sparse_dim=sparse_dim)
    return keeping_gradient(SparseTensor(indices, values, x.shape))


@method
def to_sparse_csr(x: Tensor) -> SparseTensor:
    if x.ndim not in (2, 3) or (isinstance(x, SparseTensor) and x._values.ndim > 1):
        raise ValueError(f"A CSR tensor has 2 or 3 axes, all sparse, but the shape is {list(x.shape)}.")
    out = x._merged() if isinstance(x, SparseTensor) else to_sparse_coo(x, x.ndim)
    out._is_csr = True
    return out


@method
def to_dense(x: Tensor) -> Tensor:
    if not isinstance(x, SparseTensor):
        return x
    return ops.sparse_to_dense(x._indices, x._values, sizes=x._sparse_sizes)


@method
def coalesce(x: Tensor, name: str | None = None) -> SparseTensor:
    """With the positions sorted, and the values of a repeated one added up."""
    return sparse_operand(x, is_csr=False)._merged()


@method
def is_coalesced(x: Tensor) -> bool:
    merged = coalesce(x)._indices
    return merged.shape == indices(x).shape and bool((merged == indices(x)).all())


@method
def values(x: Tensor) -> Tensor:
    return sparse_operand(x)._values


@method
def indices(x: Tensor) -> Tensor:
    return sparse_operand(x, is_csr=False)._indices


@method
def crows(x: Tensor) -> Tensor:
    return ops.sparse_compress_rows(sparse_operand(x, is_csr=True)._indices, sizes=x.shape)


@method
def cols(x: Tensor) -> Tensor:
    return sparse_operand(x, is_csr=True)._indices[-1]


@method
def nnz(x: Tensor) -> int:
    return values(x).shape[0]


@method
def sparse_dim(x: Tensor) -> int:
    return x._indices.shape[0] if isinstance(x, SparseTensor) else 0


@method
def dense_dim(x: Tensor) -> int:
    return x.ndim - sparse_dim(x)
