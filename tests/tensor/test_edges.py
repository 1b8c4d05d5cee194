"""Values and gradients at bounds, ties, NaN and infinity, where torch promises nothing and has changed its mind."""

from itertools import groupby
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
import paddle_compat.nn.functional as F

pytestmark = pytest.mark.cpu

INPUTS = {
    "kinks": [-6, -3, -1, -0.5, 0, 0.5, 1, 3, 6],
    "unit": [0, 0.5, 1],
    "odd": [nan, inf, -inf, 0, 1],
    "ties": [[1, 3, 3, 1], [2, 2, 2, 2], [0, 3, 0, 1], [1, 3, 2, 2]],
    "zeros": [[0, 0, 0, 0], [0, 1, 0, -1]],
    "nans": [[1, nan, 3, nan], [2, 2, inf, inf], [nan, 0, 0, 1], [-inf, -inf, 2, 1]],
}
ROWS = [line.split(" | ") for line in Path(__file__).with_name("edges.txt").read_text().splitlines()[1:]]
TABLE = {expression: list(rows) for expression, rows in groupby(ROWS, lambda row: row[0])}


def evaluated(expression, values):
    """The results, and then the gradient of the first one's elements, weighted 1, 2, 3 and so on."""
    x = paddle.to_tensor(np.array(values, "float32"), stop_gradient=False)
    names = {"paddle": paddle, "F": F, "inf": inf, "zero": paddle.zeros(x.shape), "one": paddle.ones(x.shape)}
    results = eval(expression, names | {"x": x})
    results = list(results) if isinstance(results, list | tuple) else [results]
    if not results[0].stop_gradient:
        flat = results[0].flatten()
        (flat * paddle.arange(1, len(flat) + 1).astype(flat.dtype)).sum().backward()
    return [*results, x.grad]


@pytest.mark.parametrize("expression", TABLE)
def test_as_in_paddle(expression, level):
    for _, input, levels, *wanted in TABLE[expression]:
        for name in levels.split():
            level(name)
            for got, want in zip(evaluated(expression, INPUTS[input]), wanted, strict=True):
                if want != "?":
                    want = np.array(want.split(), float)
                    np.testing.assert_allclose(
                        got.numpy().ravel(), want, 1e-3, 1e-5, err_msg=f"{input}, {name}"
                    )


@pytest.mark.parametrize(
    ("expression", "values", "wanted"),
    [
        ("F.relu(x)", [nan, -1], [[nan, 0]]),
        ("x.max()", [1, nan, inf], [[nan]]),
        ("x.argmax()", [1, nan, inf], [[1]]),
        ("F.max_pool1d(x[None, None], 2)", [nan, 1, 1, nan], [[nan, nan]]),
        ("x.kthvalue(3)", [2, 1, 2, 2], [[2], [0], [1, 0, 0, 0]]),
        ("x.kthvalue(3)", [nan, 1, nan], [[nan], [0], [1, 0, 0]]),
        ("x.median()", [2, 2, 2], [[2], [0, 1, 0]]),
        ("x.prod()", [0, 2, 3], [[0], [6, 0, 0]]),
        ("x**0", [0], [[1], [0]]),
        ("F.binary_cross_entropy_with_logits(x, one)", [0], [[0.69315], [-0.5]]),
        ("paddle.logaddexp(x, zero)", [0], [[0.69315], [0.5]]),
        ("F.pairwise_distance(x, zero, epsilon=0.0)", [0, 0], [[0], [0, 0]]),
    ],
)
def test_where_we_differ_from_paddle(expression, values, wanted):
    for got, want in zip(evaluated(expression, values), wanted):
        np.testing.assert_allclose(got.numpy().ravel(), want, 1e-4)


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=70), st.sampled_from(["float16", "float64"]))
def test_clip_passes_its_gradient_at_the_bounds_in_long_tensors_too(values, dtype):
    for closed in (True, False):
        x = paddle.to_tensor(np.array(values, dtype), stop_gradient=False)
        paddle.ops.clip(x, min=-1, max=1, closed=closed).sum().backward()
        assert x.grad.tolist() == [abs(n) <= 1 if closed else n == 0 for n in values]
