import numpy as np
import pytest
from scipy import stats

import paddle_compat as paddle
from paddle_compat import ops

N = [20000]


def _filled(value=0.0):
    return paddle.full(N, value, "float64")


DRAWS = {
    "rand": (lambda: paddle.rand(N), stats.uniform()),
    "rand_like": (lambda: paddle.rand_like(_filled()), stats.uniform()),
    "uniform": (lambda: paddle.uniform(N, min=2, max=5), stats.uniform(2, 3)),
    "uniform_": (lambda: _filled().uniform_(), stats.uniform(-1, 2)),
    "randn": (lambda: paddle.randn(N), stats.norm()),
    "normal": (lambda: paddle.normal(1, 3, N), stats.norm(1, 3)),
    "normal of tensors": (lambda: paddle.normal(_filled(1), _filled(3)), stats.norm(1, 3)),
    "normal_": (lambda: _filled().normal_(1, 3), stats.norm(1, 3)),
    "truncated": (
        lambda: ops.truncated_gaussian_random(shape=N, mean=1, std=3),
        stats.truncnorm(-2, 2, 1, 3),
    ),
    "log_normal": (lambda: paddle.log_normal(shape=N), stats.lognorm(2, scale=np.e)),
    "log_normal_": (lambda: _filled().log_normal_(), stats.lognorm(2, scale=np.e)),
    "exponential_": (lambda: _filled().exponential_(4), stats.expon(scale=0.25)),
    "geometric_": (lambda: _filled().geometric_(0.3), stats.expon(scale=-1 / np.log(0.7))),
    "cauchy_": (lambda: _filled().cauchy_(1, 2), stats.cauchy(1, 2)),
    "standard_gamma": (lambda: paddle.standard_gamma(_filled(2.5)), stats.gamma(2.5)),
    "randint": (lambda: paddle.randint(-2, 5, N), stats.randint(-2, 5)),
    "randint_like": (lambda: paddle.randint_like(_filled(), 4), stats.randint(0, 4)),
    "random_": (lambda: _filled().random_(1, 4), stats.randint(1, 4)),
    "bernoulli": (lambda: paddle.bernoulli(_filled(0.3)), stats.bernoulli(0.3)),
    "bernoulli_": (lambda: _filled().bernoulli_(0.3), stats.bernoulli(0.3)),
    "binomial": (lambda: paddle.binomial(_filled(9), _filled(0.3)), stats.binom(9, 0.3)),
    "poisson": (lambda: paddle.poisson(_filled(4)), stats.poisson(4)),
    "multinomial": (lambda: paddle.multinomial(paddle.to_tensor([7.0, 3.0]), *N, True), stats.bernoulli(0.3)),
    "sampling_id": (lambda: ops.sampling_id(paddle.to_tensor([[0.7, 0.3]] * N[0])), stats.bernoulli(0.3)),
}


@pytest.mark.parametrize("name", DRAWS)
def test_distribution(name):
    draw, right = DRAWS[name]
    paddle.seed(1)
    values, points = draw().numpy(), right.ppf(np.linspace(0.02, 0.98, 25))
    np.testing.assert_allclose((values[:, None] <= points).mean(0), right.cdf(points), atol=0.015)


def test_randperm_has_each_number_once():
    values = paddle.randperm(50, "int32").numpy()
    assert values.dtype == np.int32
    assert sorted(values) == list(range(50)) != values.tolist()


def test_a_saved_state_repeats_the_stream():
    saved = paddle.get_rng_state()
    first, second = paddle.rand([4]).numpy(), paddle.rand([4]).numpy()
    paddle.set_rng_state(saved)
    assert paddle.rand([4]).numpy().tolist() == first.tolist() != second.tolist()


def test_an_ops_own_seed_repeats_at_each_call():
    assert paddle.uniform([4], seed=3).numpy().tolist() == paddle.uniform([4], seed=3).numpy().tolist()


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: paddle.randint(3, 3), "less than high"),
        (lambda: paddle.rand([2], "int32"), "dtype"),
        (lambda: paddle.multinomial(paddle.to_tensor([1.0, 0.0]), 2), "too few"),
        (lambda: paddle.set_rng_state([]), "one a device"),
    ],
)
@pytest.mark.cpu
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
