import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import _C_ops


@pytest.fixture
def x(level):
    level("3.3")
    return paddle.arange(6.0).reshape([2, 3])


def test_the_kernels_give_paddles_values(x):
    top, places = paddle.topk(x, 1)
    assert _C_ops.reshape_grad(x, x.flatten()).tolist() == x.tolist()
    assert _C_ops.gather_grad(x, paddle.to_tensor([1, 1]), x, 0).tolist() == [[0, 0, 0], [3, 5, 7]]
    assert _C_ops.topk_grad(x, places, top, 1, -1, True, True).tolist() == [[0, 0, 2], [0, 0, 5]]
    grads = _C_ops.put_along_axis_grad(x, places, top, x, x + 1, 1, "add", True)
    assert [grad.tolist() for grad in grads] == [[[1, 2, 3], [4, 5, 6]], [[3], [6]]]
    np.testing.assert_allclose(
        _C_ops.swiglu_grad(x[:, :2], None, x[:, 2:])[0], [[1, 0], [21.76208, 14.28861]], 1e-5
    )


@pytest.mark.parametrize("flips", [(False, False), (False, True), (True, False)])
def test_matmul_grad_agrees_with_autograd(flips):
    a, b = paddle.randn([2, 3, 3]), paddle.randn([3, 3])
    a.stop_gradient = b.stop_gradient = False
    out = paddle.matmul(a, b, *flips)
    for found, expected in zip(_C_ops.matmul_grad(a, b, out, *flips), paddle.grad(out, [a, b], out)):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_linears_gradients_are_added_in_place(x):
    held = paddle.ones([3, 3])
    _, bias = _C_ops.fused_linear_param_grad_add(
        x.astype("bfloat16"), x.astype("bfloat16"), held, None, True, True
    )
    assert (held.tolist(), bias.tolist(), bias.dtype) == ((x.t() @ x + 1).tolist(), [3, 5, 7], paddle.float32)


def test_the_norms_scale_gets_the_normalized_rows(x):
    scale = paddle.ones([3])
    out, inverse = paddle.incubate.nn.functional.fused_rms_norm_ext(x, scale, 1e-6)
    np.testing.assert_allclose(
        _C_ops.fused_rms_norm_ext_grad(x, scale, inverse, x * 0 + 1, 1e-6)[1], out.sum(0), 1e-6
    )
