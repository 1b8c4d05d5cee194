"""Distributions that are described by a Cholesky factor."""

import math

from .. import tensor as T
from .._core.checks import check_choice, check_type
from .._core.dtype import dtype_name
from .._core.tensor import Tensor
from .._ops import ops
from .base import (
    Distribution,
    Reparameterized,
    Shape,
    constant,
    gaussian,
    like,
    parameters,
    repeated,
    require_all,
)

__all__ = ["LKJCholesky", "MultivariateNormal"]


def _log_diagonal(factor: Tensor) -> Tensor:
    return T.diagonal(factor, axis1=-2, axis2=-1).log()


class MultivariateNormal(Reparameterized):
    """A Gaussian vector, given its mean and just one of the three matrices."""

    def __init__(
        self,
        loc: float | Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
    ) -> None:
        given = [m for m in (covariance_matrix, precision_matrix, scale_tril) if m is not None]
        if len(given) != 1:
            raise ValueError("Give exactly one of covariance_matrix, precision_matrix and scale_tril.")
        if given[0].ndim < 2:
            raise ValueError(f"The matrix needs at least 2 dimensions, not {given[0].ndim}.")
        (mean,) = parameters(loc=loc)
        mean = mean if mean.ndim else mean.reshape([1])
        matrix = like(mean, given[0])
        if scale_tril is not None:
            self._factor = matrix
        else:
            self._factor = T.cholesky(matrix if precision_matrix is None else T.inverse(matrix))
        batch = T.broadcast_shape(matrix.shape[:-2], mean.shape[:-1])
        self.loc, self.dtype = mean.expand([*batch, mean.shape[-1]]), dtype_name(mean.dtype)
        matrix = matrix.expand([*batch, *matrix.shape[-2:]])
        self.covariance_matrix, self.precision_matrix, self.scale_tril = (
            None if m is None else matrix for m in (covariance_matrix, precision_matrix, scale_tril)
        )
        super().__init__(batch, mean.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._factor.square().sum(-1) + T.zeros_like(self.loc)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.loc + T.matmul(self._factor, gaussian(shape, self.loc).unsqueeze(-1)).squeeze(-1)

    def _whitened_square(self, columns: Tensor) -> Tensor:
        return T.triangular_solve(self._factor, columns, upper=False).square().sum([-2, -1])

    def _log_normalizer(self) -> Tensor:
        return _log_diagonal(self._factor).sum(-1) + self.event_shape[0] / 2 * math.log(2 * math.pi)

    def log_prob(self, value: Tensor) -> Tensor:
        offset = like(self.loc, value) - self.loc
        return -0.5 * self._whitened_square(offset.unsqueeze(-1)) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return self._log_normalizer() + T.full_like(self.loc, 0.5).sum(-1)

    def kl_divergence(self, other: "MultivariateNormal") -> Tensor:
        if self.event_shape != other.event_shape:
            raise ValueError(f"The event shapes {self.event_shape} and {other.event_shape} must be equal.")
        return 0.5 * other._whitened_square(self._factor) - other.log_prob(self.loc) - self.entropy()


class LKJCholesky(Distribution):
    """The Cholesky factor of a random correlation matrix. Both values of `sample_method` give the same law."""

    def __init__(
        self, dim: int = 2, concentration: float | Tensor = 1.0, sample_method: str = "onion"
    ) -> None:
        check_type(dim, "dim", int)
        if dim < 2:
            raise ValueError(f"dim must be at least 2, not {dim}.")
        check_choice(sample_method, "sample_method", ("onion", "cvine"))
        self.concentration = (
            concentration if isinstance(concentration, Tensor) else self._to_tensor(concentration)[0]
        )
        require_all(self.concentration > 0, "concentration must be positive.")
        self.dim, self.sample_method, self.dtype = dim, sample_method, dtype_name(self.concentration.dtype)
        super().__init__(self.concentration.shape, (dim, dim))

    def _rows(self) -> tuple[Tensor, Tensor]:
        """Each row's index `i`, and the `b` for which the square of its diagonal element is Beta(b, i / 2)."""
        index = T.arange(self.dim, dtype=self.dtype)
        return index, self.concentration.unsqueeze(-1) + (self.dim - 1 - index) / 2

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        # Bartlett's factor of a Wishart matrix, with each row scaled to unit length.
        diagonal = (2 * T.standard_gamma(repeated(sample_shape, self._rows()[1]))).sqrt()
        factor = diagonal.unsqueeze(-1) * T.eye(self.dim, dtype=self.dtype)
        factor = factor + T.tril(gaussian((), factor), -1)
        return constant(factor / ops.p_norm(factor, axis=-1, keepdim=True))

    def log_prob(self, value: Tensor) -> Tensor:
        index, b = self._rows()
        normalizer = index / 2 * math.log(math.pi) + b.lgamma() - (b + index / 2).lgamma()
        return (like(b, index > 0) * (2 * b - 2) * _log_diagonal(like(b, value)) - normalizer).sum(-1)
