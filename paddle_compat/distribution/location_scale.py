"""Distributions that shift and stretch one standard shape."""

import math
from typing import Any

import numpy as np

from .. import tensor as T
from .._core.checks import check_type
from .._core.dtype import dtype_name
from .._core.tensor import Tensor
from .._ops import ops
from .base import (
    Distribution,
    Reparameterized,
    Shape,
    constant,
    from_data,
    gaussian,
    like,
    open_uniform,
    parameters,
    require_all,
    sizes,
)
from .derived import TransformedDistribution
from .elementwise_transforms import ExpTransform
from .gamma_family import Gamma

__all__ = ["Cauchy", "Gumbel", "Laplace", "LogNormal", "Normal", "StudentT", "Uniform"]


class _FromData(Distribution):
    """A distribution whose two parameters are both tensors, or both numbers, lists or arrays."""

    def _read(self, first: Any, second: Any, name: str | None) -> tuple[Tensor, Tensor]:
        for value in (first, second):
            check_type(
                value, "A parameter", (int, float, complex, list, tuple, np.ndarray, np.number, Tensor)
            )
        self.name = name or type(self).__name__
        self.all_arg_is_float = all(isinstance(value, int | float) for value in (first, second))
        if not self._validate_args(first, second):
            arrays = [x for x in (first, second) if isinstance(x, np.ndarray) and x.dtype.kind in "fc"]
            wide = bool(arrays) and arrays[0].dtype in (np.float64, np.complex128)
            real = "float64" if wide else "float32"
            if np.iscomplexobj(first):
                first = from_data([first, second], "complex128" if wide else "complex64")[0]
                second = from_data([np.zeros(first.shape), second], real)[1]
            else:
                first, second = from_data([first, second], real)
        self.dtype = dtype_name(first.dtype)
        Distribution.__init__(self, first.shape)
        return first, second

    def _shaped(self, sample: Tensor, shape: Shape) -> Tensor:
        """Before 2.5 a number becomes a parameter of shape `[1]`, but that axis is no part of a sample."""
        return sample.reshape(list(shape)) if self.all_arg_is_float and self.batch_shape else sample


class Uniform(_FromData):
    def __init__(self, low: Any, high: Any, name: str | None = None) -> None:
        self.low, self.high = self._read(low, high, name)

    def sample(self, shape: Shape = (), seed: int = 0) -> Tensor:
        check_type(seed, "seed", int)
        width = self.high - self.low
        noise = ops.uniform_random(shape=sizes(shape, width), dtype=width.dtype, min=0.0, max=1.0, seed=seed)
        return self._shaped(noise * width + self.low, shape)

    def _inside(self, value: Tensor) -> Tensor:
        value = self._check_values_dtype_in_probs(self.low, value)
        return ((self.low < value) & (value < self.high)).astype(value.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._inside(value).log() - self.entropy()

    def probs(self, value: Tensor) -> Tensor:
        return self._inside(value) / (self.high - self.low)

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()


class Normal(_FromData):
    """A Gaussian. A complex `loc` makes it circularly symmetric, with `scale ** 2` as its whole variance."""

    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        self.loc, self.scale = self._read(loc, scale, name)
        #: Half the number of real dimensions.
        self._half_rank = 1.0 if self.dtype.startswith("complex") else 0.5

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def sample(self, shape: Shape = (), seed: int = 0) -> Tensor:
        check_type(seed, "seed", int)
        return self._shaped(self._draw(shape, seed), shape)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self._draw(shape, 0)

    def _draw(self, shape: Shape, seed: int) -> Tensor:
        batch = self.loc if self.loc.shape == self.scale.shape else self.loc + self.scale
        return self.loc + gaussian(shape, batch, seed) * self.scale

    def _squared(self, x: Tensor) -> Tensor:
        return x.square() if self._half_rank == 0.5 else x.conj() * x

    def _log_normalizer(self, scale: Tensor) -> Tensor:
        return self._half_rank * (2 * scale.log() + math.log(math.pi / self._half_rank))

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._check_values_dtype_in_probs(self.loc, value)
        return -self._half_rank * self._squared((value - self.loc) / self.scale) - self._log_normalizer(
            self.scale
        )

    def probs(self, value: Tensor) -> Tensor:
        return self.prob(value)

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.scale + T.zeros_like(self.loc, self.scale.dtype)) + self._half_rank

    def kl_divergence(self, other: "Normal") -> Tensor:
        check_type(other, "other", Normal)
        if self._half_rank != other._half_rank:
            raise ValueError("A real Normal can't be compared with a complex one.")
        ratio = (self.scale / other.scale).square()
        return self._half_rank * (
            self._squared((self.loc - other.loc) / other.scale) + ratio - 1 - ratio.log()
        )


class LogNormal(TransformedDistribution):
    """The exponential of a `Normal(loc, scale)`."""

    _base: Normal

    def __init__(self, loc: Any, scale: Any) -> None:
        super().__init__(Normal(loc, scale), [ExpTransform()])
        self.loc, self.scale = self._base.loc, self._base.scale

    @property
    def mean(self) -> Tensor:
        return (self.loc + self._base.variance / 2).exp()

    @property
    def variance(self) -> Tensor:
        return T.expm1(self._base.variance) * (2 * self.loc + self._base.variance).exp()

    def entropy(self) -> Tensor:
        return self._base.entropy() + self.loc

    def probs(self, value: Tensor) -> Tensor:
        return self.prob(value)

    def kl_divergence(self, other: "LogNormal") -> Tensor:
        check_type(other, "other", LogNormal)
        return self._base.kl_divergence(other._base)


class _LocationScale(Reparameterized):
    def __init__(self, loc: float | Tensor, scale: float | Tensor) -> None:
        self.loc, self.scale = parameters(loc=loc, scale=scale)
        super().__init__(self.loc.shape)

    def _standardized(self, value: Any) -> Tensor:
        return (like(self.scale, value) - self.loc) / self.scale

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()


class Laplace(_LocationScale):
    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(open_uniform(shape, self.loc))

    def log_prob(self, value: Any) -> Tensor:
        return -self._standardized(value).abs() - (2 * self.scale).log()

    def cdf(self, value: Any) -> Tensor:
        z = self._standardized(value)
        return 0.5 - 0.5 * z.sign() * T.expm1(-z.abs())

    def icdf(self, value: Any) -> Tensor:
        centered = 2 * like(self.scale, value) - 1
        return self.loc - self.scale * centered.sign() * (-centered.abs()).log1p()

    def entropy(self) -> Tensor:
        return (2 * self.scale).log() + 1

    def kl_divergence(self, other: "Laplace") -> Tensor:
        gap, ratio = (self.loc - other.loc).abs(), self.scale / other.scale
        return ratio * (-gap / self.scale).exp() + gap / other.scale - ratio.log() - 1


class Gumbel(_LocationScale):
    @property
    def mean(self) -> Tensor:
        return self.loc + np.euler_gamma * self.scale

    @property
    def variance(self) -> Tensor:
        return math.pi**2 / 6 * self.scale.square()

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.loc - self.scale * (-open_uniform(shape, self.loc).log()).log()

    def log_prob(self, value: Tensor) -> Tensor:
        z = self._standardized(value)
        return -z - (-z).exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return (-(-self._standardized(value)).exp()).exp()

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + np.euler_gamma)


class Cauchy(_LocationScale):
    def __init__(self, loc: float | Tensor, scale: float | Tensor, name: str | None = None) -> None:
        super().__init__(loc, scale)
        self.name, self.dtype = name or "Cauchy", self.loc.dtype

    @property
    def mean(self) -> Tensor:
        raise ValueError("A Cauchy distribution has no mean.")

    @property
    def variance(self) -> Tensor:
        raise ValueError("A Cauchy distribution has no variance or standard deviation.")

    def sample(self, shape: Shape = (), name: str | None = None) -> Tensor:
        return constant(self.rsample(shape))

    def rsample(self, shape: Shape = (), name: str | None = None) -> Tensor:
        return self.loc + self.scale * T.tan(math.pi * (open_uniform(shape, self.loc) - 0.5))

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._check_values_dtype_in_probs(self.loc, value)
        return -self._standardized(value).square().log1p() - (math.pi * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        value = self._check_values_dtype_in_probs(self.loc, value)
        return self._standardized(value).atan() / math.pi + 0.5

    def entropy(self) -> Tensor:
        return self.scale.log() + math.log(4 * math.pi)

    def kl_divergence(self, other: "Cauchy") -> Tensor:
        check_type(other, "other", Cauchy)
        spread = (self.scale + other.scale).square() + (self.loc - other.loc).square()
        return spread.log() - (4 * self.scale * other.scale).log()


class StudentT(Distribution):
    def __init__(
        self, df: float | Tensor, loc: float | Tensor, scale: float | Tensor, name: str | None = None
    ) -> None:
        self.df, self.loc, self.scale = parameters(df=df, loc=loc, scale=scale)
        require_all((self.df >= 0) & (self.scale >= 0), "df and scale can't be negative.")
        self.name = name or "StudentT"
        super().__init__(self.df.shape)

    @property
    def mean(self) -> Tensor:
        return T.where(self.df > 1, self.loc, T.full_like(self.loc, math.nan))

    @property
    def variance(self) -> Tensor:
        unbounded = T.where(self.df > 1, T.full_like(self.df, math.inf), T.full_like(self.df, math.nan))
        return T.where(self.df > 2, self.scale.square() * self.df / (self.df - 2), unbounded)

    def sample(self, shape: Shape = ()) -> Tensor:
        precision = Gamma(self.df / 2, self.df / 2).sample(shape)
        return self.loc + self.scale * gaussian(shape, self.df) * precision.rsqrt()

    def _log_normalizer(self) -> Tensor:
        gammas = (self.df / 2).lgamma() - ((self.df + 1) / 2).lgamma()
        return self.scale.log() + 0.5 * (math.pi * self.df).log() + gammas

    def log_prob(self, value: Tensor) -> Tensor:
        z = (like(self.df, value) - self.loc) / self.scale
        return -(self.df + 1) / 2 * (z.square() / self.df).log1p() - self._log_normalizer()

    def entropy(self) -> Tensor:
        power = (self.df + 1) / 2
        return power * (power.digamma() - (self.df / 2).digamma()) + self._log_normalizer()
