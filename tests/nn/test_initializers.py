import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from paddle_compat.nn import initializer as init


def drawn(initializer, *shape):
    paddle.seed(0)
    return paddle.create_parameter(shape, "float32", default_initializer=initializer).numpy()


@pytest.mark.parametrize(
    ("initializer", "mean", "std"),
    [
        (init.Normal(1, 2), 1, 2),
        (init.Uniform(0, 6), 3, 3**0.5),
        (init.TruncatedNormal(), 0, 0.8796),
        (init.XavierNormal(), 0, (2 / 400) ** 0.5),
        (init.XavierUniform(gain=2), 0, 2 * (2 / 400) ** 0.5),
        (init.KaimingNormal(), 0, (2 / 100) ** 0.5),
        (init.KaimingUniform(nonlinearity="tanh", mode="fan_out"), 0, 5 / 3 / 300**0.5),
    ],
)
def test_spread(initializer, mean, std):
    values = drawn(initializer, 100, 300)
    assert (values.mean(), values.std()) == pytest.approx((mean, std), abs=0.02 * std)


@pytest.mark.parametrize(("level", "bound"), [("2.6", 1), ("3.3", 2)])
def test_truncation_is_in_deviations_or_in_values(level, bound):
    with state.changed(level=LEVELS[level]):
        assert 0.8 * bound < abs(drawn(init.TruncatedNormal(0, 0.5), 20000)).max() <= bound


def test_orthogonal():
    rows = drawn(init.Orthogonal(2), 3, 2, 4).reshape(3, 8)
    np.testing.assert_allclose(rows @ rows.T, 4 * np.eye(3), atol=1e-5)


def test_dirac():
    assert np.argwhere(drawn(init.Dirac(2), 4, 3, 3)).tolist() == [[0, 0, 1], [1, 1, 1], [2, 0, 1], [3, 1, 1]]


def test_bilinear():
    assert drawn(init.Bilinear(), 1, 1, 2, 2).tolist() == [[[[1, 0], [0, 0]]]]
