"""Jacobians and Hessians of results that have already been computed, evaluated a row at a time."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._ops import ops
from .reverse import grad

__all__ = ["hessian", "jacobian"]


def _slope(total: Tensor, x: Tensor) -> Tensor:
    """Zeros, if `total` doesn't depend on `x`."""
    if state.static:
        (found,) = grad([total], [x])
        return ops.fill_any_like(x, value=0.0, dtype=-1) if found is None else found
    slope = None
    if total._t.requires_grad and x._t.requires_grad:
        (slope,) = torch.autograd.grad(total._t, x._t, create_graph=True, allow_unused=True)
    return wrap(torch.zeros_like(x._t) if slope is None else slope)


class Jacobian:
    """A lazy matrix, or batch of them. Indexing computes the rows it needs, and any other use all of them."""

    def __init__(self, ys: Tensor, xs: Tensor, is_batched: bool = False) -> None:
        for name, x in (("ys", ys), ("xs", xs)):
            if x.ndim - is_batched not in (0, 1):
                raise ValueError(
                    f"{name} must have {0 + is_batched} or {1 + is_batched} dimensions, not {x.ndim}."
                )
        self._ys, self._xs, self._row_axis = ys, xs, int(is_batched)
        if -1 in ys.shape[self._row_axis :]:
            raise ValueError(f"Only the batch size of ys may be unknown, but its shape is {ys.shape}.")
        # Whatever `shape` says, a batch is indexed by sample, row and column.
        if is_batched and ys.ndim == 1:
            self._ys = ys.unsqueeze(1)
        self._rows: dict[int, Tensor] = {}
        self.shape = [*ys.shape, *xs.shape[self._row_axis :]]

    def _row(self, i: int) -> Tensor:
        if i not in self._rows:
            y, x = self._ys, self._xs
            with torch.enable_grad():
                total = (y[..., i] if y.ndim > self._row_axis else y).sum()
                slope = _slope(total, x)
                self._rows[i] = slope.unsqueeze(1) if self._row_axis and x.ndim == 1 else slope
        return self._rows[i]

    def __getitem__(self, key: Any) -> Tensor:
        items = list(key) if isinstance(key, tuple) else [key]
        if any(item is Ellipsis for item in items):
            raise IndexError("A Jacobian's index can't hold an Ellipsis.")
        if self._ys.ndim == self._row_axis:
            return self._row(0)[key]
        items += [slice(None)] * (self._ys.ndim - len(items))
        rows = range(self._ys.shape[self._row_axis])[items[self._row_axis]]
        items[self._row_axis] = 0 if isinstance(rows, int) else slice(None)
        chosen = [self._row(i) for i in ([rows] if isinstance(rows, int) else rows)]
        return ops.stack(chosen, axis=self._row_axis)[tuple(items)]

    def _evaluate_all(self) -> Tensor:
        return self[:] if self.shape else self._row(0)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._evaluate_all(), name)


class Hessian(Jacobian):
    pass


def _on_values(function: Callable[[Any, Any], Tensor]) -> Callable[[Jacobian, Any], Tensor]:
    return lambda a, b: function(a._evaluate_all(), b._evaluate_all() if isinstance(b, Jacobian) else b)


for _name in "add sub mul truediv floordiv mod pow matmul eq ne lt le gt ge".split():
    setattr(Jacobian, f"__{_name}__", _on_values(getattr(operator, _name)))


def _each(function: Callable[[Any], Any], given: Any) -> Any:
    return tuple(map(function, given)) if isinstance(given, Sequence) else function(given)


def _is_batched(batch_axis: int | None) -> bool:
    if batch_axis not in (None, 0):
        raise ValueError(f"batch_axis must be None or 0, not {batch_axis!r}.")
    return batch_axis is not None


def jacobian(ys: Any, xs: Any, batch_axis: int | None = None) -> Any:
    """The derivative of each element of `ys` for each of `xs`. A tuple of either gives a tuple."""
    batched = _is_batched(batch_axis)
    return _each(lambda y: _each(lambda x: Jacobian(y, x, batched), xs), ys)


def hessian(ys: Tensor, xs: Any, batch_axis: int | None = None) -> Any:
    """The second derivatives of a scalar, or of a batch of them."""
    batched = _is_batched(batch_axis)
    shape = ys.shape[:batched]
    if any(size != 1 for size in ys.shape[batched:]):
        raise ValueError(f"ys must hold one number for each sample, not the shape {ys.shape}.")
    slopes = jacobian(ys.reshape(shape), xs, batch_axis)
    return _each(
        lambda slope: _each(lambda x: Hessian(slope._evaluate_all().reshape(slope.shape), x, batched), xs),
        slopes,
    )
