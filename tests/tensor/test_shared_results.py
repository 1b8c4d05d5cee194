"""Which results follow a later change to their input. Paddle 2.4, 2.6 and 3.3 gave these answers."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.nn import functional as F

CALLS = {
    "real": (lambda x: paddle.as_complex(x).real(), "2.6 3.3"),
    "imag": (lambda x: paddle.as_complex(x).imag(), "2.6 3.3"),
    "plain einsum": (lambda x: paddle.einsum("abcd->abcd", x), "2.4 2.6 3.3"),
    "einsum with an ellipsis": (lambda x: paddle.einsum("...->...", x), "2.4 2.6 3.3"),
    "transposing einsum": (lambda x: paddle.einsum("abcd->abdc", x), ""),
    "dropout": (lambda x: F.dropout(x, training=False), ""),
    "dropout2d": (lambda x: F.dropout2d(x, training=False), "2.4 2.6 3.3"),
    "alpha_dropout": (lambda x: F.alpha_dropout(x, training=False), "2.4 2.6 3.3"),
}


@pytest.mark.parametrize("release", ["2.4", "2.6", "3.3"])
@pytest.mark.parametrize("name", CALLS)
def test_a_result_follows_its_input_where_it_does_in_paddle(name, release, level):
    level(release)
    call, sharing = CALLS[name]
    x = paddle.ones([1, 2, 2, 2])
    y = call(x)
    x.scale_(3.0)
    np.testing.assert_array_equal(y.numpy(), 3 if release in sharing else 1)


def test_a_write_to_the_real_part_has_its_gradient():
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    z = paddle.complex(x, x)
    z.real().scale_(3.0)
    np.testing.assert_array_equal(z.numpy(), [3 + 1j, 6 + 2j])
    (z.real() + z.imag()).sum().backward()
    np.testing.assert_array_equal(x.grad.numpy(), [4, 4])
