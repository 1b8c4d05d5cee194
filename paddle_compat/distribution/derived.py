"""Distributions that are made from another."""

from collections.abc import Sequence
from typing import Any

from .._core.checks import check_type
from .._core.tensor import Tensor
from .base import Distribution, Shape, sum_rightmost
from .transform_base import ChainTransform, Transform, event_log_det

__all__ = ["Independent", "TransformedDistribution"]


class Independent(Distribution):
    """`base`, with its last batch axes counted as part of the event."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        check_type(base, "base", Distribution)
        batch = base.batch_shape
        if not 0 < reinterpreted_batch_rank <= len(batch):
            raise ValueError(
                f"reinterpreted_batch_rank must be in [1, {len(batch)}], not {reinterpreted_batch_rank}."
            )
        self._base, self._reinterpreted_batch_rank = base, reinterpreted_batch_rank
        super().__init__(
            batch[:-reinterpreted_batch_rank], batch[-reinterpreted_batch_rank:] + base.event_shape
        )

    @property
    def mean(self) -> Tensor:
        return self._base.mean

    @property
    def variance(self) -> Tensor:
        return self._base.variance

    def sample(self, shape: Shape = ()) -> Tensor:
        return self._base.sample(shape)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self._base.rsample(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return sum_rightmost(self._base.log_prob(value), self._reinterpreted_batch_rank)

    def entropy(self) -> Tensor:
        return sum_rightmost(self._base.entropy(), self._reinterpreted_batch_rank)


class TransformedDistribution(Distribution):
    """The distribution of a sample of `base` after each of `transforms`."""

    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        check_type(base, "base", Distribution)
        self._base, self._transforms, self._chain = base, transforms, ChainTransform(transforms)
        before, needed = base.batch_shape + base.event_shape, self._chain._domain.event_rank
        if len(before) < needed:
            raise ValueError(f"The transforms need at least {needed} dimensions, but base has {len(before)}.")
        shape = self._chain.forward_shape(before)
        batch_rank = len(shape) - self._chain._codomain.event_rank - max(len(base.event_shape) - needed, 0)
        super().__init__(shape[:batch_rank], shape[batch_rank:])

    def sample(self, shape: Shape = ()) -> Tensor:
        return self._chain.forward(self._base.sample(shape))

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self._chain.forward(self._base.rsample(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        rank = len(self.event_shape)
        stretch: Any = 0.0
        for step in reversed(self._transforms):
            value = step.inverse(value)
            rank += step._domain.event_rank - step._codomain.event_rank
            stretch = stretch + event_log_det(step, value, rank)
        return sum_rightmost(self._base.log_prob(value), rank - len(self._base.event_shape)) - stretch
