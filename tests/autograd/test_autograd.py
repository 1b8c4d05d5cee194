import gc
import weakref

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.autograd import PyLayer, hessian, jacobian, saved_tensors_hooks


def leaf(*values):
    return paddle.to_tensor(values or (1.0, 2.0), stop_gradient=False)


def test_gradients_add_up_until_cleared():
    x = leaf()
    (x * x).backward()
    paddle.autograd.backward([x * 2], [paddle.to_tensor([1.0, 10.0])])
    assert x.gradient().tolist() == [4, 24]
    x.clear_grad()
    assert x.grad.tolist() == [0, 0]
    x.clear_gradient(False)
    assert x.grad is None


def test_a_retained_gradient_is_the_latest_and_precedes_later_hooks():
    x = leaf()
    y = x * 2
    y.retain_grads()
    handle = y.register_hook(lambda grad: grad * 10)
    z = y * 3
    z.backward(retain_graph=True)
    assert (handle.remove(), handle.remove()) == (True, False)
    z.backward()
    assert (y.grad.tolist(), x.grad.tolist(), z.grad) == ([3, 3], [66, 66], None)


def test_third_derivative():
    x = leaf()
    y = x**4
    for _ in range(3):
        (y,) = paddle.grad(y, x, create_graph=True)
    assert (y.tolist(), x.grad) == ([24, 48], None)


def test_unused_inputs_and_barriers():
    x, unused = leaf(), leaf()
    middle = x * 3
    y = middle + x
    with pytest.raises(ValueError, match="allow_unused"):
        paddle.grad(y, [x, unused], retain_graph=True)
    found = paddle.grad(y, [x, unused], retain_graph=True, allow_unused=True, no_grad_vars=[middle])
    assert (found[0].tolist(), found[1]) == ([1, 1], None)
    assert paddle.grad(y, x)[0].tolist() == [4, 4]


def test_switches_work_as_blocks_and_decorators():
    x = leaf()
    for decorator in (paddle.no_grad, paddle.no_grad(), paddle.set_grad_enabled(False)):
        assert decorator(lambda: x * 2)().stop_gradient
    with paddle.no_grad(), paddle.enable_grad():
        assert not (x * 2).stop_gradient
    with paddle.set_grad_enabled(False):
        assert not paddle.is_grad_enabled()
    assert paddle.is_grad_enabled()


class Product(PyLayer):
    """Its backward is ten times the true one, so that a test can tell that it ran."""

    @staticmethod
    def forward(ctx, pair, *, scale):
        out = pair[0] * pair[1] * scale
        ctx.save_for_backward(*pair, out)
        return out, "label"

    @staticmethod
    def backward(ctx, grad):
        a, b, out = ctx.saved_tensor()
        return ([10 * grad * out / a, 10 * grad * out / b],)


def test_py_layer_runs_its_own_backward():
    a, b = leaf(), leaf(3.0, 4.0)
    out, label = Product.apply([a, b], scale=2)
    out.backward()
    assert (out.tolist(), label, a.grad.tolist(), b.grad.tolist()) == ([6, 16], "label", [60, 80], [20, 40])


def test_py_layer_frees_a_saved_result():
    result = weakref.ref(Product.apply([leaf(), leaf()], scale=1)[0]._t)
    gc.collect()
    assert result() is None


def test_py_layer_that_returns_its_input():
    class Reverse(PyLayer):
        forward = staticmethod(lambda ctx, x: x)
        backward = staticmethod(lambda ctx, grad: -grad)

    x = leaf()
    Reverse.apply(x * 2).backward()
    assert x.grad.tolist() == [-2, -2]
    with pytest.raises(ValueError, match="leaf"):
        Reverse.apply(x)


def test_saved_tensors_pass_through_the_hooks():
    x = leaf()
    with saved_tensors_hooks(lambda saved: saved.numpy() * 10, paddle.to_tensor):
        y = x * x
    y.backward()
    assert x.grad.tolist() == [20, 40]


def test_jacobian_and_hessian():
    x, weights = leaf(), np.array([[1, 2], [3, 4], [5, 6]], "float32")
    slopes = jacobian(paddle.to_tensor(weights) @ x, x)
    assert (slopes.shape, slopes[1:, 0].tolist(), slopes.tolist()) == ([3, 2], [3, 5], weights.tolist())
    assert hessian(x[0] * x[1] ** 2, x)[:].tolist() == [[0, 4], [4, 2]]
    batch = leaf([1.0, 2.0], [3.0, 4.0])
    assert jacobian(batch**2, batch, batch_axis=0)[1].tolist() == [[6, 0], [0, 8]]


def test_derivatives_of_a_function():
    from paddle_compat.incubate.autograd import Hessian, Jacobian, jvp, vjp

    a, b, v = paddle.to_tensor([1.0, 2.0]), paddle.to_tensor([3.0, 4.0]), paddle.to_tensor([1.0, 10.0])
    assert [slope.tolist() for slope in vjp(paddle.multiply, [a, b], v)[1]] == [[3, 40], [1, 20]]
    assert jvp(lambda x: x.flip(0) ** 2, a, v)[1].tolist() == [40, 2]
    assert Jacobian(paddle.multiply, [a, b])[:].tolist() == [[3, 0, 1, 0], [0, 4, 0, 2]]
    assert Hessian(lambda x: (x**3).sum(), a)[:].tolist() == [[6, 0], [0, 12]]


def test_a_batch_of_scalars_is_indexed_with_a_row_axis():
    batch = leaf([1.0, 2.0], [3.0, 4.0])
    y = (batch**3).sum(1)
    slopes = jacobian(y, batch, batch_axis=0)
    assert (slopes.shape, slopes[:].tolist()) == ([2, 2], [[[3, 12]], [[27, 48]]])
    assert hessian(y, batch, batch_axis=0)[1].tolist() == [[18, 0], [0, 24]]


def test_a_py_layer_may_leave_out_the_last_gradients_if_they_are_not_needed():
    class Product(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, a, b):
            return a * b

        @staticmethod
        def backward(ctx, grad):
            return grad * 5

    x = paddle.to_tensor([1.0], stop_gradient=False)
    Product.apply(x, paddle.ones([1])).backward()
    assert x.grad.item() == 5
    with pytest.raises(ValueError, match="must return 2 gradients"):
        Product.apply(x, x * 2).backward()


def test_a_backward_pass_can_start_from_a_result_whose_memory_is_gone():
    x = paddle.to_tensor([1.0, 1.0], stop_gradient=False)
    y = x * 3
    kept = y.detach()
    y._clear_dataptr()
    assert not y._is_initialized() and not y.stop_gradient
    paddle.autograd.backward([y], [paddle.ones([2])])
    assert x.grad.tolist() == kept.tolist() == [3, 3]


def test_gradients_share_memory_with_nothing():
    x, y, z = (paddle.to_tensor([1.0, 2.0], stop_gradient=False) for _ in range(3))
    seed, kept = paddle.ones([2]), []
    doubled = z * 2
    doubled.register_hook(kept.append)
    found = paddle.grad([x + y, z.sum(), doubled], [x, y, z, doubled], [seed, None, None])
    for gradient in found:
        gradient.add_(paddle.to_tensor([10.0, 20.0]))
    assert [gradient.tolist() for gradient in found] == [[11, 21], [11, 21], [13, 23], [11, 21]]
    assert seed.tolist() == kept[0].tolist() == [1, 1]


def test_a_gradient_that_torch_knows_to_be_zero_can_be_changed():
    x = paddle.to_tensor([1.0, -2.0], stop_gradient=False)
    (gradient,) = paddle.grad(paddle.from_torch(paddle.to_torch(x).sgn()), x)
    assert gradient.add_(paddle.ones([2])).tolist() == [1, 1]
