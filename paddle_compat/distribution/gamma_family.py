"""The gamma distribution, and those that are built from gamma variables."""

from .. import tensor as T
from .._core.checks import check_type
from .._core.dtype import dtype_name
from .._core.tensor import Tensor
from .._ops import ops
from .base import (
    ExponentialFamily,
    Reparameterized,
    Shape,
    like,
    open_uniform,
    parameters,
    repeated,
    require_all,
)

__all__ = ["Beta", "Chi2", "Dirichlet", "Exponential", "Gamma"]


class Exponential(Reparameterized, ExponentialFamily):
    def __init__(self, rate: float | Tensor) -> None:
        (self.rate,) = parameters(rate=rate)
        self.dtype = dtype_name(self.rate.dtype)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.rate.reciprocal()

    @property
    def variance(self) -> Tensor:
        return self.mean.square()

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(open_uniform(shape, self.rate))

    def log_prob(self, value: Tensor) -> Tensor:
        return self.rate.log() - self.rate * value

    def cdf(self, value: Tensor) -> Tensor:
        return -T.expm1(-self.rate * value)

    def icdf(self, value: Tensor) -> Tensor:
        return -(-like(self.rate, value)).log1p() / self.rate

    def entropy(self) -> Tensor:
        return 1 - self.rate.log()

    def kl_divergence(self, other: "Exponential") -> Tensor:
        check_type(other, "other", Exponential)
        ratio = other.rate / self.rate
        return ratio - ratio.log() - 1

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        return (-self.rate,)

    def _log_normalizer(self, *parameters: Tensor) -> Tensor:
        return -(-parameters[0]).log()


class Gamma(Reparameterized, ExponentialFamily):
    def __init__(self, concentration: float | Tensor, rate: float | Tensor) -> None:
        self.concentration, self.rate = parameters(concentration=concentration, rate=rate)
        self.dtype = dtype_name(self.rate.dtype)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, shape: Shape = ()) -> Tensor:
        return T.standard_gamma(repeated(shape, self.concentration)) / self.rate

    def log_prob(self, value: Tensor) -> Tensor:
        a, value = self.concentration, like(self.rate, value)
        return a * self.rate.log() - a.lgamma() + (a - 1) * value.log() - self.rate * value

    def entropy(self) -> Tensor:
        a = self.concentration
        return a + a.lgamma() - (a - 1) * a.digamma() - self.rate.log()

    def kl_divergence(self, other: "Gamma") -> Tensor:
        check_type(other, "other", Gamma)
        a, b, ratio = self.concentration, other.concentration, other.rate / self.rate
        return (a - b) * a.digamma() - a.lgamma() + b.lgamma() - b * ratio.log() + a * (ratio - 1)

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        return self.concentration - 1, -self.rate

    def _log_normalizer(self, *parameters: Tensor) -> Tensor:
        concentration, rate = parameters[0] + 1, -parameters[1]
        return concentration.lgamma() - concentration * rate.log()


class Chi2(Gamma):
    def __init__(self, df: float | Tensor) -> None:
        (self.df,) = parameters(df=df)
        require_all(self.df > 0, "df must be positive.")
        super().__init__(self.df / 2, 0.5)


class Dirichlet(ExponentialFamily):
    def __init__(self, concentration: Tensor) -> None:
        if concentration.ndim < 1 or 0 in concentration.shape:
            raise ValueError("concentration needs at least 1 dimension, and can't be empty.")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:])

    def _total(self) -> Tensor:
        return self.concentration.sum(-1, keepdim=True)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self._total()

    @property
    def variance(self) -> Tensor:
        mean = self.mean
        return mean * (1 - mean) / (self._total() + 1)

    def sample(self, shape: Shape = ()) -> Tensor:
        return ops.dirichlet(repeated(shape, self.concentration))

    def log_prob(self, value: Tensor) -> Tensor:
        return (value.log() * (self.concentration - 1)).sum(-1) - self._log_normalizer(self.concentration)

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self._total().digamma()

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.concentration) - ((self.concentration - 1) * self._mean_log()).sum(
            -1
        )

    def kl_divergence(self, other: "Dirichlet") -> Tensor:
        a, b = self.concentration, other.concentration
        return self._log_normalizer(b) - self._log_normalizer(a) + ((a - b) * self._mean_log()).sum(-1)

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        return (self.concentration,)

    def _log_normalizer(self, *parameters: Tensor) -> Tensor:
        return parameters[0].lgamma().sum(-1) - parameters[0].sum(-1).lgamma()


class Beta(ExponentialFamily):
    def __init__(self, alpha: float | Tensor, beta: float | Tensor) -> None:
        self.alpha, self.beta = parameters(alpha=alpha, beta=beta)
        self._dirichlet = Dirichlet(T.stack([self.alpha, self.beta], -1))
        super().__init__(self.alpha.shape)

    @property
    def mean(self) -> Tensor:
        return self.alpha / (self.alpha + self.beta)

    @property
    def variance(self) -> Tensor:
        total = self.alpha + self.beta
        return self.alpha * self.beta / (total.square() * (total + 1))

    def sample(self, shape: Shape = ()) -> Tensor:
        """As in Paddle, a last axis of size 1 is dropped."""
        first = T.unstack(self._dirichlet.sample(shape), -1)[0]
        return first.squeeze(-1) if first.ndim else first

    def log_prob(self, value: Tensor) -> Tensor:
        return self._dirichlet.log_prob(T.stack([value, 1 - value], -1))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()

    def kl_divergence(self, other: "Beta") -> Tensor:
        return self._dirichlet.kl_divergence(other._dirichlet)

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        return self.alpha, self.beta

    def _log_normalizer(self, *parameters: Tensor) -> Tensor:
        alpha, beta = parameters
        return alpha.lgamma() + beta.lgamma() - (alpha + beta).lgamma()
