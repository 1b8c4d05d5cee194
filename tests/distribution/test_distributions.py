"""Each distribution against SciPy's: densities, moments, entropies, divergences and samples."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import paddle_compat as paddle
from paddle_compat import distribution as D
from sample_table import Sample, check, each

A, B = np.array([1.5, 3.0]), np.array([0.7, 2.0])
P, X, K = np.array([0.3, 0.6]), np.array([0.4, 0.9]), np.array([1.0, 3.0])
SIMPLEX = np.array([0.2, 0.8])
COVARIANCE = np.array([[2.0, 0.5], [0.5, 1.0]])

#: A class, its arguments, SciPy's equivalent, and a value.
FAMILIES = [
    (D.Normal, (A, B), stats.norm(A, B), X),
    (D.LogNormal, (P, X), stats.lognorm(X, scale=np.exp(P)), A),
    (D.Laplace, (A, B), stats.laplace(A, B), X),
    (D.Gumbel, (A, B), stats.gumbel_r(A, B), X),
    (D.Cauchy, (A, B), stats.cauchy(A, B), X),
    (D.StudentT, (A + 3, A, B), stats.t(A + 3, A, B), X),
    (D.Uniform, (P, A), stats.uniform(P, A - P), X),
    (D.Exponential, (A,), stats.expon(scale=1 / A), X),
    (D.Gamma, (A, B), stats.gamma(A, scale=1 / B), X),
    (D.Chi2, (A,), stats.chi2(A), X),
    (D.Beta, (A, B), stats.beta(A, B), X),
    (D.Bernoulli, (P,), stats.bernoulli(P), np.array([0.0, 1.0])),
    (D.Binomial, (5, P), stats.binom(5, P), K),
    (D.Poisson, (A,), stats.poisson(A), K),
]
VECTORS = [
    (D.Dirichlet, (A,), stats.dirichlet(A), SIMPLEX),
    (D.Multinomial, (4, SIMPLEX), stats.multinomial(4, SIMPLEX), K),
]


def tensors(args):
    return [paddle.to_tensor(x) if isinstance(x, np.ndarray) else x for x in args]


def row(cls, args, right, value):
    has_moments = cls not in (D.Cauchy, D.Uniform, D.Multinomial)

    def describe(value, *args):
        ours = cls(*args)
        return [ours.log_prob(value), ours.entropy(), *([ours.mean, ours.variance] if has_moments else [])]

    describe.__name__ = cls.__name__
    density = right.logpmf if hasattr(right, "logpmf") else right.logpdf
    want = [density(value), right.entropy(), *([right.mean(), right.var()] if has_moments else [])]
    return Sample(describe, (value, *args), want, grad=cls is not D.Uniform)


def geometric(p):
    ours = D.Geometric(p)
    return ours.log_pmf(2), ours.cdf(2), ours.mean, ours.stddev, ours.entropy()


def categorical(logits, index):
    ours = D.Categorical(logits)
    return ours.probs(index), ours.entropy(), D.kl_divergence(ours, D.Categorical(2 * logits))


def multivariate(loc, factor):
    ours = D.MultivariateNormal(loc, factor @ factor.t())
    same = D.MultivariateNormal(loc, precision_matrix=paddle.inverse(factor @ factor.t()))
    return ours.log_prob(paddle.zeros_like(loc)), same.entropy(), ours.variance


def independent(loc, scale):
    ours = D.Independent(D.Normal(loc, scale), 1)
    return ours.log_prob(scale), ours.entropy()


GEOMETRIC, GAUSSIAN = stats.geom(P, loc=-1), stats.multivariate_normal(A, COVARIANCE)
SAMPLES = [
    *(row(*family) for family in FAMILIES + VECTORS),
    Sample(
        geometric,
        (P,),
        [GEOMETRIC.logpmf(2), GEOMETRIC.cdf(2), GEOMETRIC.mean(), GEOMETRIC.std(), GEOMETRIC.entropy()],
    ),
    Sample(
        categorical,
        (A, np.array([1])),
        [
            A[1:] / A.sum(),
            stats.entropy(special.softmax(A)),
            np.array([stats.entropy(special.softmax(A), special.softmax(2 * A))]),
        ],
    ),
    Sample(
        multivariate,
        (A, np.linalg.cholesky(COVARIANCE)),
        [GAUSSIAN.logpdf([0, 0]), GAUSSIAN.entropy(), COVARIANCE.diagonal()],
    ),
    Sample(independent, (A, B), [stats.norm(A, B).logpdf(B).sum(), stats.norm(A, B).entropy().sum()]),
]


@each(SAMPLES)
def test_values(sample):
    check(sample)


@pytest.mark.parametrize(("cls", "args", "right", "value"), FAMILIES, ids=[f[0].__name__ for f in FAMILIES])
def test_samples_and_cdf(cls, args, right, value):
    ours = cls(*tensors(args))
    draws = ours.sample([4000]).numpy()
    assert draws.shape == (4000, 2)
    for point in right.ppf([[0.2], [0.5], [0.8]]):
        np.testing.assert_allclose((draws <= point).mean(0), right.cdf(point), atol=0.03)
    if hasattr(ours, "cdf"):
        np.testing.assert_allclose(ours.cdf(paddle.to_tensor(value)).numpy(), right.cdf(value))


@pytest.mark.parametrize(
    ("cls", "args", "mean"),
    [
        (D.Dirichlet, (A,), A / A.sum()),
        (D.Multinomial, (4, SIMPLEX), 4 * SIMPLEX),
        (D.Geometric, (P,), 1 / P - 1),
        (D.Categorical, (np.log([SIMPLEX, SIMPLEX[::-1]]),), [0.8, 0.2]),
    ],
)
def test_sample_means(cls, args, mean):
    np.testing.assert_allclose(cls(*tensors(args)).sample([8000]).numpy().mean(0), mean, rtol=0.07)


def test_multivariate_samples_and_divergence():
    ours = D.MultivariateNormal(*tensors([A, COVARIANCE]))
    np.testing.assert_allclose(np.cov(ours.sample([8000]).numpy().T), COVARIANCE, atol=0.1)
    want = 0.5 * (COVARIANCE.trace() + A @ A - 2 - np.log(np.linalg.det(COVARIANCE)))
    assert float(D.kl_divergence(ours, D.MultivariateNormal(*tensors([0 * A, np.eye(2)])))) == pytest.approx(
        want
    )


@pytest.mark.parametrize(
    ("cls", "first", "second", "grid"),
    [
        (D.Normal, (0.3, 1.0), (1.0, 2.0), np.linspace(-20, 20, 4001)),
        (D.Laplace, (0.3, 1.0), (1.0, 2.0), np.linspace(-30, 30, 60001)),
        (D.Cauchy, (0.3, 1.0), (1.0, 2.0), np.sinh(np.linspace(-15, 15, 30001))),
        (D.LogNormal, (0.3, 0.5), (1.0, 2.0), np.geomspace(1e-3, 1e3, 8001)),
        (D.Exponential, (2.0,), (0.5,), np.linspace(0, 20, 20001)),
        (D.Gamma, (3.0, 2.0), (2.0, 0.5), np.linspace(1e-6, 30, 20001)),
        (D.Beta, (3.0, 2.0), (2.0, 4.0), np.linspace(1e-6, 1 - 1e-6, 8001)),
        (D.ContinuousBernoulli, (0.2,), (0.5,), np.linspace(0, 1, 2001)),
        (D.Bernoulli, (0.2,), (0.7,), np.arange(2)),
        (D.Binomial, (4.0, 0.2), (6.0, 0.7), np.arange(5)),
        (D.Poisson, (2.0,), (3.5,), np.arange(40)),
    ],
)
def test_divergence_is_the_mean_log_ratio(cls, first, second, grid):
    p, q = (cls(*tensors(map(np.array, args))) for args in (first, second))
    ours, theirs = (d.log_prob(paddle.to_tensor(grid, "float64")).numpy() for d in (p, q))
    terms = np.exp(ours) * (ours - theirs)
    want = terms.sum() if grid.dtype.kind == "i" else integrate.trapezoid(terms, grid)
    assert float(D.kl_divergence(p, q)) == pytest.approx(want, rel=1e-4)


@pytest.mark.parametrize("probs", [0.2, 0.5005, 0.9])
def test_continuous_bernoulli(probs):
    x = np.linspace(0, 1, 2001)
    density = probs**x * (1 - probs) ** (1 - x)
    density /= integrate.trapezoid(density, x)
    mean = integrate.trapezoid(density * x, x)
    ours = D.ContinuousBernoulli(paddle.to_tensor(probs, "float64"))
    np.testing.assert_allclose(ours.prob(paddle.to_tensor(x)).numpy(), density, rtol=1e-5)
    want = [mean, integrate.trapezoid(density * (x - mean) ** 2, x), 0.3]
    np.testing.assert_allclose(
        [float(v) for v in (ours.mean, ours.variance, ours.cdf(ours.icdf(0.3)))], want, rtol=1e-5
    )


def test_lkj_correlations_are_shifted_betas():
    factors = D.LKJCholesky(3, 2.0).sample([3000]).numpy()
    correlations = factors @ factors.swapaxes(1, 2)
    np.testing.assert_allclose(correlations.diagonal(0, 1, 2), 1, rtol=1e-5)
    for i, j in [(1, 0), (2, 0), (2, 1)]:
        assert stats.kstest(correlations[:, i, j], stats.beta(2.5, 2.5, -1, 2).cdf).pvalue > 1e-3
    density = D.LKJCholesky(2, 2.0).log_prob(paddle.to_tensor([[1.0, 0.0], [0.6, 0.8]]))
    assert float(density) == pytest.approx(stats.beta(2, 2, -1, 2).logpdf(0.6), abs=1e-5)


def test_geometric_counts_trials_up_to_2_5(level):
    level("2.5")
    assert float(D.Geometric(0.25).mean) == 4
    assert float(D.Geometric(0.25).pmf(1)) == 0.25


@pytest.mark.parametrize("name", ["2.4", "2.6"])
def test_numbers_add_no_axis_to_a_sample(level, name):
    level(name)
    assert D.Normal(0, 1).sample([2, 3]).shape == D.Uniform(0, 1).sample([2, 3]).shape == [2, 3]


def test_sampling_with_an_unknown_batch_size(static):
    loc = paddle.static.data("loc", [-1, 2])
    draws = D.Normal(loc, paddle.full([1], 1e-6)).sample([3])
    (got,) = paddle.static.Executor().run(feed={"loc": np.ones((5, 2), "float32")}, fetch_list=[draws])
    np.testing.assert_allclose(got, np.ones((3, 5, 2)), atol=1e-4)


def test_an_exponential_family_gets_its_entropy_and_divergence():
    class Waiting(D.ExponentialFamily):
        _mean_carrier_measure = 0

        def __init__(self, rate):
            super().__init__(rate.shape)
            self.rate = paddle.to_tensor(rate)

        @property
        def _natural_parameters(self):
            return (-self.rate,)

        def _log_normalizer(self, x):
            return -(-x).log()

    np.testing.assert_allclose(Waiting(A).entropy().numpy(), 1 - np.log(A))
    np.testing.assert_allclose(D.kl_divergence(Waiting(A), Waiting(B)).numpy(), B / A - np.log(B / A) - 1)


def test_the_nearest_registered_divergence_is_used():
    class Special(D.Normal):
        pass

    D.register_kl(Special, D.Normal)(lambda p, q: p.loc + 7)
    assert float(D.kl_divergence(Special(0, 1), Special(0, 1))) == 7
    assert float(D.kl_divergence(D.Normal(0, 1), Special(0, 1))) == 0
    with pytest.raises(NotImplementedError, match="register_kl"):
        D.kl_divergence(D.Normal(0, 1), D.Laplace(0, 1))


@pytest.mark.parametrize(
    "make",
    [
        lambda: D.Bernoulli(1.5),
        lambda: D.Geometric(0),
        lambda: D.Chi2(-1.0),
        lambda: D.Normal(paddle.ones([1]), 1.0),
    ],
)
def test_bad_parameters_are_refused(make):
    with pytest.raises(ValueError):
        make()
