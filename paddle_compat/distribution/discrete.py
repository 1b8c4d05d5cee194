"""Distributions of categories and counts."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from .. import tensor as T
from .._core.checks import check_type
from .._core.dtype import dtype_name
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from .base import (
    Distribution,
    Reparameterized,
    Shape,
    constant,
    epsilon,
    from_data,
    like,
    open_uniform,
    parameters,
    repeated,
    require_all,
    sizes,
    weighted_log,
)

__all__ = ["Binomial", "Categorical", "Geometric", "Multinomial", "Poisson"]


def _counts(stop: Any, parameter: Tensor) -> Tensor:
    """0, 1, ... below `stop`, along a new first axis that broadcasts with `parameter`."""
    return T.arange(0, stop, dtype=parameter.dtype).reshape([-1] + [1] * parameter.ndim)


def _expectation(log_mass: Tensor, values: Tensor) -> Tensor:
    """The sum over the first axis of `values` by their mass. A value without mass may be infinite."""
    mass = log_mass.exp()
    return (mass * T.where(mass > 0, values, T.zeros_like(values))).sum(0)


def _finite(log_mass: Tensor) -> Tensor:
    """Paddle gives an impossible value a logarithm just under 0."""
    return T.nan_to_num(log_mass, neginf=-epsilon(log_mass))


def _log_binomial(count: Tensor, probs: Tensor, value: Tensor) -> Tensor:
    failures = count - value
    ways = (count + 1).lgamma() - (value + 1).lgamma() - (failures + 1).lgamma()
    return ways + weighted_log(value, probs) + weighted_log(failures, 1 - probs)


class Categorical(Distribution):
    """A choice among the last axis of `logits`.

    As in Paddle, `probs` and `log_prob` read `logits` as weights and divide them by their sum, while
    `sample`, `entropy` and `kl_divergence` take their softmax.
    """

    def __init__(self, logits: Any, name: str | None = None) -> None:
        check_type(logits, "logits", (Tensor, np.ndarray, list, tuple))
        if not isinstance(logits, Tensor):
            (logits,) = from_data(
                [logits], "float64" if getattr(logits, "dtype", None) == np.float64 else "float32"
            )
        self.logits, self.name, self.dtype = logits, name or "Categorical", dtype_name(logits.dtype)
        super().__init__(logits.shape[:-1])

    def sample(self, shape: Shape = ()) -> Tensor:
        target = sizes(shape, self.logits)[:-1]
        rows = self._logits_to_probs(self.logits).reshape([-1, self.logits.shape[-1]])
        return T.multinomial(rows, math.prod(shape), True).t().reshape(target)

    def probs(self, value: Tensor) -> Tensor:
        shares = self.logits / self.logits.sum(-1, keepdim=True)
        if shares.ndim == 1:
            return T.gather(shares, value.reshape([-1])).reshape(sizes((), value))
        if value.ndim == 1:
            return T.index_select(shares, value, shares.ndim - 1)
        return T.take_along_axis(shares, value, -1)

    def log_prob(self, value: Tensor) -> Tensor:
        return self.probs(value).log()

    def entropy(self) -> Tensor:
        log_mass = ops.log_softmax(self.logits, axis=-1)
        return -(log_mass.exp() * log_mass).sum(-1)

    def kl_divergence(self, other: "Categorical") -> Tensor:
        """The divergence, with a last axis of size 1."""
        check_type(other, "other", Categorical)
        ours, theirs = ops.log_softmax(self.logits, axis=-1), ops.log_softmax(other.logits, axis=-1)
        return (ours.exp() * (ours - theirs)).sum(-1, keepdim=True)


class Multinomial(Distribution):
    def __init__(self, total_count: int, probs: Tensor) -> None:
        if not isinstance(total_count, int) or total_count < 1:
            raise ValueError(f"total_count must be a positive integer, not {total_count!r}.")
        if probs.ndim < 1:
            raise ValueError("probs needs at least 1 dimension.")
        self.total_count, self.probs = total_count, probs / probs.sum(-1, keepdim=True)
        super().__init__(probs.shape[:-1], probs.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        choices = Categorical(self.probs.log()).sample([self.total_count, *shape])
        return like(self.probs, ops.one_hot_v2(choices, depth=self.probs.shape[-1])).sum(0)

    def log_prob(self, value: Tensor) -> Tensor:
        value = like(self.probs, value)
        return (value.sum(-1) + 1).lgamma() + (weighted_log(value, self.probs) - (value + 1).lgamma()).sum(-1)

    def entropy(self) -> Tensor:
        n, counts = self.total_count, _counts(self.total_count + 1, self.probs)
        log_factorials = _log_binomial(like(self.probs, n), self.probs, counts).exp() * (counts + 1).lgamma()
        return (log_factorials.sum(0) - n * weighted_log(self.probs, self.probs)).sum(-1) - math.lgamma(n + 1)


class Geometric(Reparameterized):
    """The number of failures before the first success. Up to 2.5 it is the number of trials."""

    def __init__(self, probs: float | Tensor) -> None:
        (self.probs,) = parameters(probs=probs)
        require_all((self.probs > 0) & (self.probs <= 1), "probs must be in (0, 1].")
        self._least = int(state.level.geometric_counts_trials)
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - (1 - self._least)

    @property
    def variance(self) -> Tensor:
        return (1 / self.probs - 1) / self.probs

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def rsample(self, shape: Shape = ()) -> Tensor:
        """Up to 2.5, as in Paddle, this is the waiting time before it is rounded."""
        wait = open_uniform(shape, self.probs).log() / (-self.probs).log1p()
        return wait if self._least else wait.floor()

    def _failures(self, k: int | Tensor) -> Tensor:
        check_type(k, "k", (Integral, Tensor))
        return like(self.probs, k) - self._least

    def pmf(self, k: int | Tensor) -> Tensor:
        return (1 - self.probs) ** self._failures(k) * self.probs

    def log_pmf(self, k: int | Tensor) -> Tensor:
        return self.pmf(k).log()

    def cdf(self, k: int | Tensor) -> Tensor:
        return 1 - (1 - self.probs) ** (self._failures(k) + 1)

    def entropy(self) -> Tensor:
        miss = 1 - self.probs
        return -(weighted_log(miss, miss) / self.probs + self.probs.log())

    def kl_divergence(self, other: "Geometric") -> Tensor:
        """As in Paddle, this is the divergence of a single trial."""
        check_type(other, "other", Geometric)
        p, q = self.probs, other.probs
        return p * (p / q).log() + weighted_log(1 - p, (1 - p) / (1 - q))


class Binomial(Distribution):
    def __init__(self, total_count: int | Tensor, probs: float | Tensor) -> None:
        self.probs, self.total_count = parameters(probs=probs, total_count=total_count)
        self.dtype = self.probs.dtype
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        counts = repeated(shape, self.total_count).astype("int64")
        return constant(like(self.probs, T.binomial(counts, repeated(shape, self.probs))))

    def log_prob(self, value: Tensor) -> Tensor:
        return _finite(self._log_mass(value))

    def _log_mass(self, value: Tensor) -> Tensor:
        margin = epsilon(self.probs)
        return _log_binomial(self.total_count, self.probs.clip(margin, 1 - margin), like(self.probs, value))

    def _support(self) -> Tensor:
        return _counts(self.total_count.max() + 1, self.probs)

    def entropy(self) -> Tensor:
        log_mass = self._log_mass(self._support())
        return -_expectation(log_mass, log_mass)

    def kl_divergence(self, other: "Binomial") -> Tensor:
        support = self._support()
        log_mass = self._log_mass(support)
        return _expectation(log_mass, log_mass - other._log_mass(support))


class Poisson(Distribution):
    def __init__(self, rate: float | Tensor) -> None:
        self.rate = rate if isinstance(rate, Tensor) else parameters(rate=rate)[0].reshape([1])
        self.dtype = dtype_name(self.rate.dtype)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, shape: Shape = ()) -> Tensor:
        return constant(T.poisson(repeated(shape, self.rate)))

    def log_prob(self, value: Tensor) -> Tensor:
        return _finite(self._log_mass(value))

    def _log_mass(self, value: Tensor) -> Tensor:
        value = like(self.rate, value)
        return weighted_log(value, self.rate) - self.rate - (value + 1).lgamma()

    def entropy(self) -> Tensor:
        """Summed to 30 standard deviations above the greatest mean."""
        greatest = self.rate.max().clip(min=1)
        log_mass = self._log_mass(_counts(constant((greatest + 30 * greatest.sqrt()).ceil()), self.rate))
        return -_expectation(log_mass, log_mass)

    def kl_divergence(self, other: "Poisson") -> Tensor:
        if self.batch_shape != other.batch_shape:
            raise ValueError(f"The batch shapes {self.batch_shape} and {other.batch_shape} must be equal.")
        return (
            weighted_log(self.rate, self.rate) - weighted_log(self.rate, other.rate) + other.rate - self.rate
        )
