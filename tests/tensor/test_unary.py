import numpy as np
import pytest
from scipy import special

import paddle_compat as paddle
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from sample_table import Sample, check, each, wave

X, UNIT, ABOVE_ONE = wave(2, 3, low=-3, high=3), wave(2, 3, low=0.1, high=0.9), wave(2, 3, low=1.5, high=4)
Z = X + 1j * UNIT
ODD = np.array([np.nan, np.inf, -np.inf, 2.0])


def _named(library, names, x):
    return [Sample(getattr(paddle, n), (x,), getattr(library, n)) for n in names.split()]


SAMPLES = [
    *_named(np, "abs ceil floor trunc sign square sin cos tan sinh cosh tanh exp expm1 sinc", X),
    *_named(np, "negative positive rad2deg deg2rad", X),
    *_named(np, "log log1p log2 log10 sqrt reciprocal", ABOVE_ONE),
    *_named(np, "abs real imag conj angle exp", Z),
    *_named(special, "erf erfinv digamma gammaln i0 i0e i1 i1e logit", UNIT),
    *(
        Sample(
            getattr(paddle, f"a{name}"), (ABOVE_ONE if name == "cosh" else UNIT,), getattr(np, f"arc{name}")
        )
        for name in "sin cos tan sinh cosh tanh".split()
    ),
    Sample(paddle.sigmoid, (X,), special.expit),
    Sample(paddle.lgamma, (UNIT,), special.gammaln),
    Sample(paddle.rsqrt, (UNIT,), UNIT**-0.5),
    Sample(paddle.frac, (X,), np.modf(X)[0]),
    Sample(paddle.frexp, (X,), [np.frexp(X)[0], np.frexp(X)[1].astype("float64")]),
    Sample(paddle.sgn, (Z,), Z / abs(Z)),
    Sample(paddle.sign, (ODD,), np.sign, grad=False),
    Sample(paddle.stanh, (X, 0.5, 2.0), 2 * np.tanh(X / 2)),
    Sample(paddle.logit, (UNIT, 0.3), special.logit(UNIT.clip(0.3, 0.7))),
    Sample(paddle.polygamma, (ABOVE_ONE, 2), special.polygamma(2, ABOVE_ONE)),
    Sample(paddle.multigammaln, (ABOVE_ONE, 3), special.multigammaln),
    Sample(paddle.nan_to_num, (ODD,), np.nan_to_num, grad=False),
    Sample(paddle.scale, (X, 2.0, 1.0), 2 * X + 1),
    Sample(paddle.scale, (X, 2.0, 1.0, False, "tanh"), np.tanh(2 * (X + 1))),
    Sample(paddle.scale, (X, np.array([3.0], "float32")), 3 * X),
    Sample(paddle.clip, (X, -1.0, 2.0), np.clip),
    Sample(paddle.clip, (X, None, np.array([1.0], "float32")), np.minimum(X, 1)),
    Sample(paddle.clip, (np.array([-(2**60), 2**60 + 1]), 0), np.array([0, 2**60 + 1])),
    Sample(
        paddle.round,
        (np.array([0.5, 2.5, -1.5, 0.49999999999999994]),),
        np.array([1.0, 3, -2, 0]),
        grad=False,
    ),
    Sample(paddle.round, (X, 1), np.round),
    Sample(paddle.complex, (X, UNIT), Z),
    Sample(paddle.polar, (UNIT, X), UNIT * np.exp(1j * X)),
    Sample(paddle.log, (np.array([1, 8]),), np.log([1, 8]).astype("float32")),
]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


def test_paddle_3_rounds_halves_to_even():
    with state.changed(level=LEVELS["3.3"]):
        assert paddle.to_tensor([0.5, 1.5, 2.5]).round().numpy().tolist() == [0, 2, 2]


@pytest.mark.parametrize("level, want", [("2.6", [0, 1, 0]), ("3.3", [1, 1, 1])])
def test_gradient_of_clip_at_its_bounds(level, want):
    x = paddle.to_tensor([1.0, 2.0, 3.0], stop_gradient=False)
    with state.changed(level=LEVELS[level]):
        x.clip(1, 3).sum().backward()
    assert x.grad.numpy().tolist() == want


def test_clip_refuses_crossed_bounds():
    with pytest.raises(ValueError, match="max must be at least min"):
        paddle.ones([1]).clip(2, 1)


def test_increment_is_in_place():
    x = paddle.to_tensor([1])
    assert paddle.increment(x, 2) is x
    assert x.numpy().tolist() == [3]
    with pytest.raises(ValueError, match="one element"):
        paddle.increment(paddle.ones([2]))


def test_in_place_forms_pass_gradients():
    x = paddle.to_tensor([4.0], stop_gradient=False)
    y = x * 1
    assert y.sqrt_() is y
    y.backward()
    assert (y.numpy().tolist(), x.grad.numpy().tolist()) == ([2.0], [0.25])


def test_name_names_a_static_result():
    with state.changed(static=True):
        assert paddle.exp(paddle.ones([1]), name="growth").name == "growth.tmp_0"


def test_early_static_programs_take_fewer_types():
    with state.changed(static=True):
        x = paddle.ones([1], "int8")
        assert x.clip(0, 1).dtype == paddle.int8
        with state.changed(level=LEVELS["2.5"]), pytest.raises(TypeError, match="int8"):
            x.clip(0, 1)
