import numpy as np
import pytest
from scipy import special, stats

import paddle_compat as paddle
from paddle_compat import distribution as D
from sample_table import wave

X = wave(4, low=0.2, high=1.5)


def number(value):
    return paddle.to_tensor(value, "float64")


def stick_pieces(x):
    shares = special.expit(x - np.log([4, 3, 2, 1]))
    return np.append(shares, 1) * np.append(1, np.cumprod(1 - shares))


CASES = [
    (D.ExpTransform, np.exp),
    (D.SigmoidTransform, special.expit),
    (D.TanhTransform, np.tanh),
    (D.StickBreakingTransform, stick_pieces),
    (lambda: D.PowerTransform(number(3)), lambda x: x**3),
    (lambda: D.IndependentTransform(D.AffineTransform(number(1), number([-2] * 4)), 1), lambda x: 1 - 2 * x),
    (lambda: D.ReshapeTransform([4], [2, 2]), lambda x: x.reshape(2, 2)),
    (
        lambda: D.ChainTransform([D.TanhTransform(), D.StickBreakingTransform()]),
        lambda x: stick_pieces(np.tanh(x)),
    ),
    (
        lambda: D.StackTransform([D.ExpTransform(), D.TanhTransform()] * 2),
        lambda x: np.where([1, 0, 1, 0], np.exp(x), np.tanh(x)),
    ),
]


@pytest.mark.parametrize(("make", "function"), CASES)
def test_transform(make, function):
    transform, x = make(), paddle.to_tensor(X)
    y = transform(x)
    np.testing.assert_allclose(y.numpy(), function(X))
    np.testing.assert_allclose(transform.inverse(y).numpy(), X)
    assert list(transform.forward_shape((4,))) == y.shape
    assert list(transform.inverse_shape(y.shape)) == [4]
    jacobian = [(function(X + step) - function(X - step)).ravel()[:4] / 2e-6 for step in 1e-6 * np.eye(4)]
    log_det = np.linalg.slogdet(jacobian)[1]
    assert float(transform.forward_log_det_jacobian(x).sum()) == pytest.approx(log_det, abs=1e-6)
    assert float(transform.inverse_log_det_jacobian(y).sum()) == pytest.approx(-log_det, abs=1e-6)


def test_transforms_that_lose_information():
    x = paddle.to_tensor(X)
    np.testing.assert_allclose(D.SoftmaxTransform()(x).numpy(), special.softmax(X))
    np.testing.assert_allclose([side.numpy() for side in D.AbsTransform().inverse(x)], [-X, X])
    with pytest.raises(NotImplementedError):
        D.AbsTransform().forward_log_det_jacobian(x)


def test_a_shared_scale_counts_once_in_an_event():
    base = D.Independent(D.Normal(number([0] * 4), number([1] * 4)), 1)
    moved = D.AffineTransform(number(1), number(2))(base)
    assert (moved.batch_shape, moved.event_shape, moved.sample([3]).shape) == ((), (4,), [3, 4])
    assert float(moved.log_prob(paddle.to_tensor(X))) == pytest.approx(
        stats.norm(1, 2).logpdf(X).sum() + 3 * np.log(2)
    )


def test_constraints():
    rows = paddle.to_tensor([[0.25, 0.75], [-1.0, 2.0]])
    assert D.constraint.simplex(rows).tolist() == [True, False]
    assert D.constraint.Range(0, 0.5)(rows).tolist() == [[True, False], [False, False]]
    assert D.variable.Independent(D.variable.positive, 1).constraint(rows).tolist() == [True, False]
