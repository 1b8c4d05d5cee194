"""The base class of transforms, and the transforms that combine others."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

from .. import tensor as T
from .._core.checks import check_axis, check_type
from .._core.tensor import Tensor
from . import variable
from .base import Distribution, Shape, sum_rightmost

__all__ = ["ChainTransform", "IndependentTransform", "StackTransform", "Transform"]


class Type(Enum):
    BIJECTION = "bijection"
    INJECTION = "injection"
    SURJECTION = "surjection"
    OTHER = "other"

    @classmethod
    def is_injective(cls, _type: "Type") -> bool:
        return _type in (cls.BIJECTION, cls.INJECTION)


def _check_event(value: Tensor, name: str, space: variable.Variable) -> None:
    check_type(value, name, Tensor)
    if value.ndim < space.event_rank:
        raise ValueError(f"{name} needs at least {space.event_rank} dimensions, not {value.ndim}.")


def check_transforms(transforms: Any) -> None:
    check_type(transforms, "transforms", Sequence)
    for transform in transforms:
        check_type(transform, "Each transform", Transform)


class Transform:
    """A map of a random variable.

    A subclass defines `_forward`, `_inverse`, and `_forward_log_det_jacobian` or `_inverse_log_det_jacobian`.
    """

    _type = Type.INJECTION

    @classmethod
    def _is_injective(cls) -> bool:
        return Type.is_injective(cls._type)

    @property
    def _domain(self) -> variable.Variable:
        return variable.real

    @property
    def _codomain(self) -> variable.Variable:
        return variable.real

    def __call__(self, input: Any) -> Any:
        """Transform a tensor or a distribution, or make the chain of this transform and then another."""
        from .derived import TransformedDistribution  # That module is built on this one.

        if isinstance(input, Distribution):
            return TransformedDistribution(input, [self])
        return ChainTransform([self, input]) if isinstance(input, Transform) else self.forward(input)

    def forward(self, x: Tensor) -> Tensor:
        _check_event(x, "x", self._domain)
        return self._forward(x)

    def inverse(self, y: Tensor) -> Any:
        _check_event(y, "y", self._codomain)
        return self._inverse(y)

    def forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        _check_event(x, "x", self._domain)
        if not self._is_injective():
            raise NotImplementedError(
                f"{type(self).__name__} isn't injective, so it has no forward_log_det_jacobian."
            )
        if hasattr(self, "_forward_log_det_jacobian"):
            return self._forward_log_det_jacobian(x)
        if hasattr(self, "_inverse_log_det_jacobian"):
            return -self._inverse_log_det_jacobian(self._forward(x))
        raise self._lacks("_forward_log_det_jacobian")

    def inverse_log_det_jacobian(self, y: Tensor) -> Any:
        _check_event(y, "y", self._codomain)
        if hasattr(self, "_inverse_log_det_jacobian"):
            return self._inverse_log_det_jacobian(y)
        if hasattr(self, "_forward_log_det_jacobian"):
            return -self._forward_log_det_jacobian(self._inverse(y))
        raise self._lacks("_inverse_log_det_jacobian")

    def forward_shape(self, shape: Shape) -> Shape:
        check_type(shape, "shape", Sequence)
        return self._forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        check_type(shape, "shape", Sequence)
        return self._inverse_shape(shape)

    def _lacks(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {what}.")

    def _forward(self, x: Tensor) -> Tensor:
        raise self._lacks("_forward")

    def _inverse(self, y: Tensor) -> Any:
        raise self._lacks("_inverse")

    def _forward_shape(self, shape: Shape) -> Shape:
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        return shape


class ChainTransform(Transform):
    """Each of `transforms` in turn."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        check_transforms(transforms)
        self.transforms = transforms

    def _is_injective(self) -> bool:  # type: ignore[override]
        return all(step._is_injective() for step in self.transforms)

    def _event_ranks(self) -> list[int]:
        """The event's rank before each step and after the last, as small as every step allows."""
        ranks = [0]
        for step in self.transforms:
            short = max(step._domain.event_rank - ranks[-1], 0)
            ranks = [rank + short for rank in ranks]
            ranks.append(ranks[-1] + step._codomain.event_rank - step._domain.event_rank)
        return ranks

    @property
    def _domain(self) -> variable.Variable:
        first = self.transforms[0]._domain if self.transforms else variable.real
        return variable.Independent(first, self._event_ranks()[0] - first.event_rank)

    @property
    def _codomain(self) -> variable.Variable:
        last = self.transforms[-1]._codomain if self.transforms else variable.real
        return variable.Independent(last, self._event_ranks()[-1] - last.event_rank)

    def _forward(self, x: Tensor) -> Tensor:
        for step in self.transforms:
            x = step.forward(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        for step in reversed(self.transforms):
            y = step.inverse(y)
        return y

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        total: Any = 0.0
        for step, rank in zip(self.transforms, self._event_ranks()):
            total = total + event_log_det(step, x, rank)
            x = step.forward(x)
        return total

    def _forward_shape(self, shape: Shape) -> Shape:
        for step in self.transforms:
            shape = step.forward_shape(shape)
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        for step in reversed(self.transforms):
            shape = step.inverse_shape(shape)
        return shape


def event_log_det(transform: Transform, x: Tensor, event_rank: int) -> Tensor:
    """The log determinant for events of this rank, which may be above the transform's own."""
    own = transform._domain.event_rank
    each = transform.forward_log_det_jacobian(x)
    # As in Paddle, a slope that several elements share counts once.
    return sum_rightmost(each, min(event_rank - own, each.ndim))


class IndependentTransform(Transform):
    """`base`, with its last batch axes counted as part of the event."""

    def __init__(self, base: Transform, reinterpreted_batch_rank: int) -> None:
        check_type(base, "base", Transform)
        if reinterpreted_batch_rank <= 0:
            raise ValueError(f"reinterpreted_batch_rank must be positive, not {reinterpreted_batch_rank}.")
        self._base, self._reinterpreted_batch_rank = base, reinterpreted_batch_rank

    def _is_injective(self) -> bool:  # type: ignore[override]
        return self._base._is_injective()

    @property
    def _domain(self) -> variable.Variable:
        return variable.Independent(self._base._domain, self._reinterpreted_batch_rank)

    @property
    def _codomain(self) -> variable.Variable:
        return variable.Independent(self._base._codomain, self._reinterpreted_batch_rank)

    def _forward(self, x: Tensor) -> Tensor:
        return self._base.forward(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._base.inverse(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return event_log_det(self._base, x, self._domain.event_rank)

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._base.forward_shape(shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._base.inverse_shape(shape)


class StackTransform(Transform):
    """A transform for each slice along `axis`."""

    def __init__(self, transforms: Sequence[Transform], axis: int = 0) -> None:
        check_transforms(transforms)
        if not transforms:
            raise TypeError("transforms can't be empty.")
        check_type(axis, "axis", int)
        self._transforms, self._axis = transforms, axis

    @property
    def transforms(self) -> Sequence[Transform]:
        return self._transforms

    @property
    def axis(self) -> int:
        return self._axis

    def _is_injective(self) -> bool:  # type: ignore[override]
        return all(part._is_injective() for part in self._transforms)

    @property
    def _domain(self) -> variable.Variable:
        return variable.Stack([part._domain for part in self._transforms], self._axis)

    @property
    def _codomain(self) -> variable.Variable:
        return variable.Stack([part._codomain for part in self._transforms], self._axis)

    def _by_slice(self, method: str, value: Tensor) -> Tensor:
        size = value.shape[check_axis(self._axis, value.ndim)]
        if size != len(self._transforms):
            raise ValueError(
                f"There are {len(self._transforms)} transforms, but {size} slices along axis {self._axis}."
            )
        pairs = zip(self._transforms, T.unstack(value, self._axis))
        return T.stack([getattr(transform, method)(part) for transform, part in pairs], self._axis)

    def _forward(self, x: Tensor) -> Tensor:
        return self._by_slice("forward", x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._by_slice("inverse", y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._by_slice("forward_log_det_jacobian", x)
