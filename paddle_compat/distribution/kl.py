"""The Kullback-Leibler divergence, chosen by the classes of both distributions."""

import warnings
from collections.abc import Callable
from typing import Any

from .._core.tensor import Tensor
from .base import Distribution, ExponentialFamily, sum_rightmost
from .binary import Bernoulli, ContinuousBernoulli
from .discrete import Binomial, Categorical, Geometric, Poisson
from .gamma_family import Beta, Dirichlet, Exponential, Gamma
from .location_scale import Cauchy, Laplace, LogNormal, Normal
from .multivariate import MultivariateNormal

__all__ = ["kl_divergence", "register_kl"]

Rule = Callable[[Any, Any], Tensor]


def _by_method(p: Distribution, q: Distribution) -> Tensor:
    return p.kl_divergence(q)


_WITH_METHOD = (
    Bernoulli, Beta, Binomial, Categorical, Cauchy, ContinuousBernoulli, Dirichlet, Exponential, Gamma,
    Geometric, Laplace, LogNormal, MultivariateNormal, Normal, Poisson,
)  # fmt: skip
_RULES: dict[tuple[type, type], Rule] = {(cls, cls): _by_method for cls in _WITH_METHOD}


def register_kl(cls_p: type, cls_q: type) -> Callable[[Rule], Rule]:
    """Decorate the function that `kl_divergence` is to use for these classes and their subclasses."""
    if not (issubclass(cls_p, Distribution) and issubclass(cls_q, Distribution)):
        raise TypeError("cls_p and cls_q must be subclasses of Distribution.")

    def enter(rule: Rule) -> Rule:
        _RULES[cls_p, cls_q] = rule
        return rule

    return enter


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """`KL(p || q)`, by the rule for the nearest base classes. Those of `p` count first."""
    ours, theirs = type(p).__mro__, type(q).__mro__
    by_p = [_RULES[a, b] for a in ours for b in theirs if (a, b) in _RULES]
    by_q = [_RULES[a, b] for b in theirs for a in ours if (a, b) in _RULES]
    names = f"{type(p).__name__} and {type(q).__name__}"
    if not by_p:
        raise NotImplementedError(f"There is no KL divergence for {names}. Add one with register_kl.")
    if by_p[0] is not by_q[0]:
        warnings.warn(f"Two KL rules fit {names}. Choose one with register_kl.", RuntimeWarning, stacklevel=2)
    return by_p[0](p, q)


@register_kl(ExponentialFamily, ExponentialFamily)
def _kl_expfamily_expfamily(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    """The Bregman divergence of the log normalizer."""
    if type(p) is not type(q):
        raise NotImplementedError(f"{type(p).__name__} and {type(q).__name__} are different families.")
    parameters, normalizer, means = p._mean_statistics()
    others = q._natural_parameters
    result = q._log_normalizer(*others) - normalizer
    for ours, theirs, mean in zip(parameters, others, means):
        result = result - sum_rightmost((theirs - ours) * mean, len(q.event_shape))
    return result
