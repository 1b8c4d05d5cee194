"""Distributions of one yes-or-no trial, and its continuous relative."""

import math
from collections.abc import Sequence

from .. import tensor as T
from .._core.checks import check_type
from .._core.dtype import dtype_name
from .._core.tensor import Tensor
from .._ops import ops
from .base import (
    ExponentialFamily,
    Reparameterized,
    Shape,
    constant,
    epsilon,
    like,
    open_uniform,
    parameters,
    repeated,
    require_all,
)

__all__ = ["Bernoulli", "ContinuousBernoulli"]


def _off_the_ends(probs: Tensor) -> Tensor:
    return probs.clip(epsilon(probs), 1 - epsilon(probs))


def _log_mass(logits: Tensor, value: Tensor) -> Tensor:
    """The logarithm of `p ** value * (1 - p) ** (1 - value)`."""
    return value * ops.logsigmoid(logits) + (1 - value) * ops.logsigmoid(-logits)


class Bernoulli(ExponentialFamily):
    def __init__(self, probs: float | Tensor, name: str | None = None) -> None:
        check_type(probs, "probs", (float, list, tuple, Tensor))
        given = probs if isinstance(probs, Tensor) else self._to_tensor(probs)[0]
        require_all((given >= 0) & (given <= 1), "probs must be in [0, 1].")
        self.name, self.dtype = name or "Bernoulli", dtype_name(given.dtype)
        self.probs = _off_the_ends(given)
        self.logits = self._probs_to_logits(self.probs, is_binary=True)
        super().__init__(given.shape)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        return constant(T.bernoulli(repeated(shape, self.probs)))

    def rsample(self, shape: Shape = (), temperature: float = 1.0) -> Tensor:
        """The logit of a relaxed sample: its sigmoid nears 0 or 1 as `temperature` falls."""
        check_type(temperature, "temperature", (float, int))
        noise = self._probs_to_logits(open_uniform(shape, self.probs), is_binary=True)
        return (self._probs_to_logits(self.probs, is_binary=True) + noise) / temperature

    def log_prob(self, value: Tensor) -> Tensor:
        return _log_mass(self.logits, self._check_values_dtype_in_probs(self.probs, value))

    def cdf(self, value: Tensor) -> Tensor:
        value = self._check_values_dtype_in_probs(self.probs, value)
        return like(value, value >= 0) * (1 - self.probs * like(value, value < 1))

    def entropy(self) -> Tensor:
        return -_log_mass(self.logits, self.probs)

    def kl_divergence(self, other: "Bernoulli") -> Tensor:
        check_type(other, "other", Bernoulli)
        return _log_mass(self.logits, self.probs) - _log_mass(other.logits, self.probs)


class ContinuousBernoulli(Reparameterized):
    """A density on [0, 1]. Where `probs` is within `lims`, series stand in for formulas that are 0 / 0 at one half."""

    def __init__(self, probs: float | Tensor, lims: Sequence[float] = (0.499, 0.501)) -> None:
        (given,) = parameters(probs=probs)
        self.probs = _off_the_ends(given if isinstance(probs, Tensor) else given.reshape([1]))
        self.dtype, self.lims = given.dtype, T.to_tensor(list(lims), given.dtype)
        self._logits = self._probs_to_logits(self.probs, is_binary=True)
        self._far = (self.probs <= lims[0]) | (self.probs > lims[1])
        # Where the series is used, the formula gets a harmless value so that its gradient stays finite.
        self._slope = T.where(self._far, self._logits, T.ones_like(self.probs))
        super().__init__(self.probs.shape)

    def _log_constant(self) -> Tensor:
        gap = (self.probs - 0.5).square()
        series = math.log(2) + gap * (4 / 3 + 104 / 45 * gap)
        return T.where(self._far, (self._slope / (self._slope / 2).tanh()).log(), series)

    @property
    def mean(self) -> Tensor:
        gap = self.probs - 0.5
        series = 0.5 + gap * (1 / 3 + 16 / 45 * gap.square())
        return T.where(self._far, -1 / T.expm1(-self._slope) - 1 / self._slope, series)

    @property
    def variance(self) -> Tensor:
        gap = (self.probs - 0.5).square()
        series = 1 / 12 - gap * (1 / 15 - 128 / 945 * gap)
        return T.where(self._far, 1 / self._slope.square() - 0.25 / (self._slope / 2).sinh().square(), series)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(open_uniform(shape, self.probs))

    def log_prob(self, value: Tensor) -> Tensor:
        return _log_mass(self._logits, like(self.probs, value)) + self._log_constant()

    def cdf(self, value: Tensor) -> Tensor:
        value = like(self.probs, value).clip(0, 1)
        return T.where(self._far, T.expm1(self._slope * value) / T.expm1(self._slope), value)

    def icdf(self, value: Tensor) -> Tensor:
        value = like(self.probs, value)
        return T.where(self._far, (value * T.expm1(self._slope)).log1p() / self._slope, value)

    def entropy(self) -> Tensor:
        return -self.log_prob(self.mean)  # The log density is linear.

    def kl_divergence(self, other: "ContinuousBernoulli") -> Tensor:
        if self.batch_shape != other.batch_shape:
            raise ValueError(f"The batch shapes {self.batch_shape} and {other.batch_shape} must be equal.")
        return self.log_prob(self.mean) - other.log_prob(self.mean)
