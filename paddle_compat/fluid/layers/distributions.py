"""The distributions of Paddle 1.x."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import distribution
from ... import tensor as T
from ..._core.checks import check_type
from ..._core.tensor import Tensor
from ...distribution import Distribution

__all__ = ["Categorical", "MultivariateNormalDiag", "Normal", "Uniform"]


class _FloatPair(Distribution):
    """In 1.x, data becomes float32, and a number becomes a vector of one element."""

    def _read(self, first: Any, second: Any, name: str | None) -> tuple[Tensor, Tensor]:
        numbers = isinstance(first, float) and isinstance(second, float)
        for value in (first, second):
            check_type(value, "A parameter", (float, list, np.ndarray, Tensor))
        pair = (x if isinstance(x, Tensor) else np.atleast_1d(np.float32(x)) for x in (first, second))
        tensors = super()._read(*pair, name)  # type: ignore[misc]
        self.all_arg_is_float, self._given_tensors = numbers, isinstance(first, Tensor)
        return tensors


class Uniform(_FloatPair, distribution.Uniform):
    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        """Parameters that are data give samples from `2 * low - high` to `high`, as in Paddle."""
        sample = super().sample(shape, seed)
        return sample if self._given_tensors else 2 * sample - self.high


class Normal(_FloatPair, distribution.Normal):
    pass


class Categorical(distribution.Categorical):
    def entropy(self) -> Tensor:
        """The entropy, with a last axis of size 1."""
        return super().entropy().reshape([*self.logits.shape[:-1], 1])


class MultivariateNormalDiag(Distribution):
    """A Gaussian vector. `scale` is its covariance matrix, which is diagonal."""

    def __init__(self, loc: Any, scale: Any) -> None:
        for value in (loc, scale):
            check_type(value, "A parameter", (list, np.ndarray, Tensor))
        if not self._validate_args(loc, scale):
            (loc,), (scale,) = self._to_tensor(loc), self._to_tensor(scale)
        self.loc, self.scale = loc, scale
        super().__init__(event_shape=loc.shape[-1:])

    def entropy(self) -> Tensor:
        return 0.5 * (2 * math.pi * math.e * T.diagonal(self.scale)).log().sum(-1, keepdim=True)

    def kl_divergence(self, other: "MultivariateNormalDiag") -> Tensor:
        check_type(other, "other", MultivariateNormalDiag)
        theirs = T.diagonal(other.scale)
        ratio = T.diagonal(self.scale) / theirs
        return 0.5 * (ratio - 1 - ratio.log() + (self.loc - other.loc).square() / theirs).sum(
            -1, keepdim=True
        )
