"""Reductions, statistics and cumulative functions."""

import numpy as np
import pytest
from scipy import integrate, special

import paddle_compat as paddle
from paddle_compat import ops
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from sample_table import Sample, check, each, wave

X, ROW = wave(2, 3, 4), wave(4, phase=3.0)
HOLES = np.array([[1.0, np.nan, 4.0, 2.0], [3.0, 8.0, 5.0, 6.0]])
WHOLE = np.array([[0, 3, 3], [2, 0, 1]], "int32")

SAMPLES = [
    *(
        Sample(getattr(paddle, name), (X, axis), getattr(np, name))
        for name in "sum mean prod max min amax amin".split()
        for axis in (None, (0, -1))
    ),
    *(
        Sample(getattr(paddle, n), (HOLES, 1), getattr(np, n), grad=False)
        for n in ("nansum", "nanmean", "nanmedian", "median")
    ),
    Sample(paddle.sum, (X, 1), X.sum(1, keepdims=True), {"keepdim": True}),
    Sample(paddle.sum, (X, np.array([1])), X.sum(1)),
    Sample(paddle.sum, (WHOLE,), np.array(9)),
    Sample(paddle.sum, (WHOLE > 0, 0), np.sum),
    Sample(paddle.sum, (np.array(2.0), -1), np.array(2.0)),
    Sample(paddle.max, (np.array(2.0),), np.array(2.0)),
    Sample(ops.mean, (X,), np.mean),
    Sample(paddle.all, (WHOLE > 0, 0), np.all),
    Sample(paddle.any, (WHOLE > 2, 1), np.any),
    Sample(paddle.count_nonzero, (WHOLE, 1), np.count_nonzero),
    Sample(paddle.logsumexp, (X, (0, 2)), special.logsumexp),
    Sample(paddle.reduce_as, (X, np.zeros((3, 1), "float32")), X.sum((0, 2))[:, None]),
    Sample(paddle.var, (X, 1), X.var(1, ddof=1)),
    Sample(paddle.var, (X[:1], 0), np.zeros((3, 4))),
    Sample(paddle.std, (X, None, False), X.std()),
    Sample(paddle.median, (X, 2), np.median),
    Sample(paddle.median, (WHOLE,), np.float32(1.5)),
    Sample(paddle.median, (HOLES[1], 0, False, "min"), [np.array(5.0), np.array(2)]),
    Sample(paddle.quantile, (X, 0.3, [0, 2]), np.quantile),
    Sample(paddle.quantile, (X, (0.2, 0.9), 1, True), np.quantile(X, (0.2, 0.9), 1, keepdims=True)),
    Sample(paddle.quantile, (HOLES, 0.1, 1), np.quantile, grad=False),
    Sample(paddle.nanquantile, (HOLES, 0.3, 1), np.nanquantile, grad=False),
    *(
        Sample(paddle.quantile, (ROW, 0.4), np.quantile(ROW, 0.4, method=way), {"interpolation": way})
        for way in ("lower", "higher", "nearest", "midpoint")
    ),
    Sample(paddle.cumsum, (X,), np.cumsum),
    Sample(paddle.cumsum, (WHOLE, 1), WHOLE.cumsum(1, "int32")),
    Sample(ops.cumsum, (ROW,), ROW.sum() - ROW.cumsum(), {"exclusive": True, "reverse": True}),
    Sample(paddle.cumprod, (X, 1), np.cumprod),
    Sample(paddle.logcumsumexp, (X, 1), np.logaddexp.accumulate),
    Sample(paddle.cummax, (WHOLE, 1), [np.maximum.accumulate(WHOLE, 1), np.array([[0, 1, 2], [0, 0, 0]])]),
    Sample(paddle.cummin, (HOLES[1],), [np.full(4, 3.0), np.zeros(4, "int64")]),
    Sample(paddle.diff, (X, 2, -1, X), np.diff),
    Sample(paddle.trapezoid, (X, ROW), integrate.trapezoid),
    Sample(paddle.trapezoid, (X, None, 0.5, 1), integrate.trapezoid),
    Sample(paddle.cumulative_trapezoid, (X, ROW), integrate.cumulative_trapezoid),
]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


@pytest.mark.parametrize(
    "level, name, share", [("2.6", "max", 1.0), ("2.6", "amax", 0.5), ("3.3", "max", 0.5)]
)
def test_gradient_at_ties(level, name, share):
    x = paddle.to_tensor([1.0, 3.0, 3.0], stop_gradient=False)
    with state.changed(level=LEVELS[level]):
        getattr(x, name)().backward()
    assert x.grad.numpy().tolist() == [0.0, share, share]


def test_a_full_reduction_has_one_axis_in_2_4():
    with state.changed(level=LEVELS["2.4"]):
        assert paddle.ones([2, 3]).mean().shape == [1]


def test_quantile_keeps_the_type_only_in_paddle_3():
    assert paddle.quantile(paddle.ones([3]), 0.5).dtype == paddle.float64
    with state.changed(level=LEVELS["3.3"]):
        assert paddle.quantile(paddle.ones([3]), 0.5).dtype == paddle.float32


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: x.sum(2), "axis must be in"),
        (lambda x: x.quantile(1.5), "q must be"),
        (lambda x: x.median(mode="max"), "mode must be"),
        (lambda x: x.trapezoid(x, 1.0), "not both"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(paddle.ones([2, 3]))


@pytest.mark.parametrize("count", [lambda x: paddle.norm(x, 0), lambda x: paddle.dist(x, x * 2, 0)])
def test_a_count_of_nonzeros_has_a_gradient_of_zeros(count):
    x = paddle.to_tensor([1.0, 0.0, 2.0], stop_gradient=False)
    found = count(x)
    found.backward()
    assert (float(found), x.grad.tolist()) == (2, [0, 0, 0])
