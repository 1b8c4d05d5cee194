"""Operators where the releases disagree. The values are those that each release printed."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid

FEED = {
    "i": np.array([-7, 3, 2]),
    "j": np.array([2, -3, 2]),
    "f": np.array([1, 2, 4], "float32"),
    "d": np.array([2, 2, 2], "float64"),
    "m": np.array([True, False, True]),
}
CASES = [
    ("1.8", lambda i, j, **_: i / j, "int64", [-3, -1, 1]),
    ("1.8", lambda i, **_: i / 2, "int64", [-3, 1, 1]),
    ("1.8", lambda i, **_: 7 / i, "int64", [-1, 2, 3]),
    ("1.8", lambda i, **_: i * 2.0, "int64", [-14, 6, 4]),
    ("1.8", lambda i, j, **_: i % j, "int64", [-1, 0, 0]),
    ("1.8", lambda i, **_: i >= 2.5, "bool", [False, True, True]),
    ("2.4", lambda i, j, **_: i % j, "int64", [1, 0, 0]),
    ("2.4", lambda i, **_: i / 2, "float32", [-3.5, 1.5, 1]),
    ("2.6", lambda i, **_: i * np.float32(1.5), "int64", [-7, 3, 2]),
    ("2.6", lambda i, **_: i * np.float64(1.5), "float32", [-10.5, 4.5, 3]),
    ("2.6", lambda i, **_: paddle.equal(i, 2.5), "bool", [False, False, True]),
    ("2.6", lambda f, d, **_: f * d, "float64", [2, 4, 8]),
    ("2.6", lambda f, d, **_: f / d, "float32", [0.5, 1, 2]),
    ("3.3", lambda f, d, **_: f / d, "float64", [0.5, 1, 2]),
    ("2.6", lambda m, **_: 1 - m, "bool", [False, True, False]),
    ("3.3", lambda m, **_: m * 2, "int64", [2, 0, 2]),
    ("2.6", lambda m, **_: m == 2, "bool", [True, False, True]),
    ("3.3", lambda m, **_: m == 2, "bool", [False, False, False]),
]


def run_static(build, shapes=None, feed=FEED):
    paddle.enable_static()
    variables = {
        k: paddle.static.data(k, (shapes or {}).get(k, v.shape), v.dtype.name) for k, v in feed.items()
    }
    return paddle.static.Executor().run(feed=feed, fetch_list=[build(**variables)])[0]


@pytest.mark.parametrize(("api", "build", "dtype", "want"), CASES)
def test_types_and_values_in_both_modes(level, api, build, dtype, want):
    level(api)
    eager = build(**{name: paddle.to_tensor(value) for name, value in FEED.items()}).numpy()
    for got in (eager, run_static(build)):
        assert (got.dtype.name, got.tolist()) == (dtype, want)


def test_a_program_of_2_4_divides_integer_variables_as_integers(level):
    level("2.4")
    assert run_static(lambda i, j, **_: i / j).tolist() == [-3, -1, 1]


@pytest.mark.parametrize(
    ("api", "first", "by_row"), [("1.8", -1, True), ("1.8", 3, False), ("2.4", -1, False)]
)
@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "mod", "gt", "eq"])
def test_a_free_first_size_on_the_right_lines_up_from_axis_0(level, api, first, by_row, name):
    level(api)
    x, y = np.arange(1, 10, dtype="float32").reshape(3, 3), FEED["f"]
    got = run_static(
        lambda x, y: getattr(x, f"__{name}__")(y), {"x": [-1, 3], "y": [first]}, {"x": x, "y": y}
    )
    np.testing.assert_allclose(got, getattr(x, f"__{name}__")(y[:, None] if by_row else y), rtol=1e-6)


def test_the_remainder_layer_of_1_8_has_the_sign_of_the_dividend(level):
    level("1.8")
    assert run_static(lambda i, j, **_: fluid.layers.elementwise_mod(i, j)).tolist() == [-1, 0, 0]


def test_where_with_a_float_is_float64_once_2_6_is_chosen(chosen):
    mask, x = paddle.to_tensor([True, False]), paddle.ones([2])
    assert paddle.where(mask, x, 0.5).dtype == paddle.float32
    chosen("2.6")
    assert paddle.where(mask, x, 0.5).dtype == paddle.float64
