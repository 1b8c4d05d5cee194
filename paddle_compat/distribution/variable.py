"""Descriptions of a random variable: the domains and codomains of transforms."""

from collections.abc import Sequence
from typing import Any

from .. import tensor as T
from .._core.checks import check_axis
from .._core.tensor import Tensor
from . import constraint

__all__ = ["Independent", "Positive", "Real", "Stack", "Variable", "positive", "real"]


class Variable:
    def __init__(self, is_discrete: bool = False, event_rank: int = 0, constraint: Any = None) -> None:
        self._is_discrete, self._event_rank, self._constraint = is_discrete, event_rank, constraint

    @property
    def is_discrete(self) -> bool:
        return self._is_discrete

    @property
    def event_rank(self) -> int:
        return self._event_rank

    def constraint(self, value: Tensor) -> Tensor:
        """Whether each event in `value` is one that the variable can take."""
        return self._constraint(value)


class Real(Variable):
    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraint.real)


class Positive(Variable):
    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraint.positive)


class Independent(Variable):
    """`base`, with its last batch axes counted as part of the event."""

    def __init__(self, base: Variable, reinterpreted_batch_rank: int) -> None:
        self._base, self._reinterpreted_batch_rank = base, reinterpreted_batch_rank
        super().__init__(base.is_discrete, base.event_rank + reinterpreted_batch_rank)

    def constraint(self, value: Tensor) -> Tensor:
        holds, rank = self._base.constraint(value), self._reinterpreted_batch_rank
        if holds.ndim < rank:
            raise ValueError(f"value needs at least {self.event_rank} dimensions, not {value.ndim}.")
        return holds.all(list(range(-rank, 0))) if rank else holds


class Stack(Variable):
    """A variable for each slice along `axis`."""

    def __init__(self, vars: Sequence[Variable], axis: int = 0) -> None:
        self._vars, self._axis = vars, axis
        rank = max(var.event_rank for var in vars)
        super().__init__(any(var.is_discrete for var in vars), rank + (axis + rank < 0))

    def constraint(self, value: Tensor) -> Tensor:
        check_axis(self._axis, value.ndim)
        slices = T.unstack(value, self._axis)
        return T.stack([var.constraint(part) for var, part in zip(self._vars, slices)], self._axis)


real, positive = Real(), Positive()
