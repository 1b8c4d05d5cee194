import numpy as np
from scipy import special, stats

from paddle_compat.fluid import layers


def test_numbers_become_float32_vectors():
    normal = layers.Normal(1.0, 2.0)
    np.testing.assert_allclose(normal.entropy().numpy(), [stats.norm(1, 2).entropy()], rtol=1e-6)
    assert (normal.loc.shape, normal.sample([2, 3]).shape) == ([1], [2, 3])
    draws = layers.Uniform(np.array([1.0]), np.array([2.0])).sample([100]).numpy()
    assert draws.dtype == np.float32 and 0 <= draws.min() < 1 and draws.max() <= 2


def test_categorical_entropy_keeps_an_axis():
    got = layers.Categorical([[0.0, 1.0]]).entropy().numpy()
    np.testing.assert_allclose(got, [[stats.entropy(special.softmax([0, 1]))]], rtol=1e-6)


def test_diagonal_gaussian():
    p = layers.MultivariateNormalDiag([1.0, 0.0], np.diag([2.0, 0.5]))
    q = layers.MultivariateNormalDiag([0.0, 0.0], np.eye(2))
    np.testing.assert_allclose(
        p.entropy().numpy(), [stats.multivariate_normal([1, 0], [2, 0.5]).entropy()], rtol=1e-6
    )
    np.testing.assert_allclose(p.kl_divergence(q).numpy(), [0.75], rtol=1e-6)
