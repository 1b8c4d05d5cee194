import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from sample_table import Sample, check, each

A, B = np.array([[0, 5, -3], [2, 2, 0]], "int32"), np.array([2, 5, 0], "int32")
ODD = np.array([np.nan, np.inf, -np.inf, -0.0, 2.0])
NEAR = np.array([1.0, 1.0, np.nan]), np.array([1.0 + 1e-6, 1.001, np.nan])
SHARED = """equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor isin"""

SAMPLES = [
    *(Sample(getattr(paddle, name), (A, B), getattr(np, name)) for name in SHARED.split()),
    *(
        Sample(getattr(paddle, name), (ODD,), getattr(np, name))
        for name in "isfinite isinf isnan isposinf isneginf isreal signbit logical_not".split()
    ),
    Sample(paddle.equal, (A, 2), np.equal),
    Sample(paddle.bitwise_not, (A,), np.invert),
    Sample(paddle.bitwise_left_shift, (A, B), np.left_shift),
    Sample(paddle.bitwise_right_shift, (A, B), np.right_shift),
    Sample(
        paddle.bitwise_right_shift, (-B, B, False), ((-B).view("uint32") >> B.view("uint32")).view("int32")
    ),
    Sample(paddle.isclose, NEAR, np.isclose),
    Sample(paddle.allclose, NEAR, np.array(False), {"rtol": 0.01}),
    Sample(paddle.allclose, NEAR, np.array(True), {"rtol": 0.01, "equal_nan": True}),
    Sample(paddle.equal_all, (A, A), np.array(True)),
    Sample(paddle.equal_all, (B, np.stack([B, B])), np.array(False)),
    Sample(paddle.is_empty, (A[:0],), np.array(True)),
]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


def test_out_receives_the_answer():
    out = paddle.zeros([2], "bool")
    assert paddle.logical_not(paddle.to_tensor([True, False]), out) is out
    assert out.numpy().tolist() == [False, True]


def test_an_in_place_comparison_leaves_booleans():
    x = paddle.to_tensor([1.0, 2.0])
    assert x.less_than_(paddle.to_tensor([2.0])) is x
    assert (x.dtype, x.numpy().tolist()) == (paddle.bool, [True, False])


def test_a_tensor_is_unequal_to_none_and_can_key_a_dict():
    x = paddle.ones([1])
    assert x not in (None, "text")
    assert {x: 1}[x] == 1


def test_an_array_is_not_a_tensor():
    with pytest.raises(TypeError, match="must be a Tensor"):
        paddle.isnan(np.ones(2))


@pytest.mark.parametrize("level, want", [("2.6", True), ("3.3", False)])
def test_tiny_differences_count_only_in_paddle_3(level, want):
    x = paddle.to_tensor([1e-9, np.inf])
    with state.changed(level=LEVELS[level]):
        assert (x == paddle.to_tensor([0, np.inf])).numpy().tolist() == [want, True]
        assert paddle.not_equal(x, 0).numpy().tolist() == [not want, True]
