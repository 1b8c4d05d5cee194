import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.nn import functional as F

CALLS = [
    lambda x, whole, real: F.normalize(x, p=whole(2), axis=whole(1)),
    lambda x, whole, real: F.temporal_shift(x, 2, real(0.25)),
    lambda x, whole, real: paddle.cumprod(x, whole(1)),
    lambda x, whole, real: paddle.diag(x[0, 0, 0], padding_value=real(1)),
    lambda x, whole, real: paddle.linalg.matrix_power(x, whole(2)),
    lambda x, whole, real: F.affine_grid(
        x[:, 0, :2], np.array([2, 1, 3, 3]) if real is not float else [2, 1, 3, 3]
    ),
]


@pytest.mark.parametrize("call", CALLS)
def test_dygraph_takes_numpy_numbers_for_python_ones(call):
    x = paddle.linspace(0.1, 2, 72).reshape([2, 4, 3, 3])
    np.testing.assert_array_equal(call(x, np.int64, np.float32).numpy(), call(x, int, float).numpy())


def test_a_numpy_float_is_no_integer():
    with pytest.raises(TypeError, match="dim must be int"):
        paddle.cumprod(paddle.ones([2]), np.float32(0))


def test_a_parameter_takes_its_shape_from_tensors():
    shape = paddle.shape(paddle.ones([2, 3]))
    assert paddle.create_parameter(shape, "float32").shape == [2, 3]
    assert paddle.create_parameter([shape[1], 5], "float32").shape == [3, 5]


def test_a_parameter_takes_an_initializer_as_its_attr():
    made = paddle.create_parameter([2], "float32", attr=paddle.nn.initializer.Assign([3.0, 4.0]))
    assert made.tolist() == [3.0, 4.0]
