"""Changes in place: through views, under autograd, and against plain torch."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
import paddle_compat.nn.functional as F
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from paddle_compat._core.tensor import borrow
from paddle_compat.tensor.raw_bytes import frombuffer


def ramp(*shape, grad=False):
    values = np.arange(1, np.prod(shape) + 1, dtype="float32").reshape(shape)
    return paddle.to_tensor(values, stop_gradient=not grad)


#: Each works on a Tensor and on a torch tensor of two axes, and gives two axes. True marks a strided view.
VIEWS = [
    (lambda x: x[:1], True),
    (lambda x: x[-1][None], True),
    (lambda x: x[:, ::2], True),
    (lambda x: x[:, -2:], True),
    (lambda x: x.t(), True),
    (lambda x: x.reshape([1, -1]), False),
    (lambda x: x[...], False),
    (lambda x: x.unsqueeze(0).squeeze(0), False),
]


def set_first(x, value):
    x[0] = value


def set_masked(x, value):
    x[x > 0.5] = value


#: Our write, and in torch the new values as a function of the old. Each takes a tensor and a 0-D one.
WRITES = [
    (lambda x, v: x.add_(v), lambda x, v: x + v),
    (lambda x, v: x.multiply_(v), lambda x, v: x * v),
    (lambda x, v: x.sin_(), lambda x, v: x.sin()),
    (lambda x, v: x.tanh_(), lambda x, v: x.tanh()),
    (lambda x, v: x.fill_(0.25), lambda x, v: torch.full_like(x, 0.25)),
    (set_first, lambda x, v: torch.cat([v.expand_as(x[:1]), x[1:]])),
    (set_masked, lambda x, v: torch.where(x > 0.5, v, x)),
]
STEPS = st.tuples(st.sampled_from(["view", "write", "write", "read", "drop"]), *[st.integers(0, 55)] * 3)


@settings(max_examples=150)
@given(st.lists(STEPS, min_size=3, max_size=12), st.booleans(), st.sampled_from(["2.5", "2.6", "3.3"]))
def test_programs_of_views_and_writes_agree_with_torch(steps, computed, level):
    """torch's side reads only copies, so that it never refuses a backward pass, and gives the derivative."""
    start = np.linspace(-1, 1.3, 6).reshape(2, 3)
    with state.changed(level=LEVELS[level]):
        weight, twin = paddle.to_tensor(start, stop_gradient=False), torch.tensor(start, requires_grad=True)
        pairs = [(weight * 1, twin * 1) if computed else (paddle.to_tensor(start), torch.tensor(start))]
        loss, wanted = weight.sum(), twin.sum()
        for kind, which, other, choice in steps:
            (x, t), (y, u) = pairs[which % len(pairs)], pairs[other % len(pairs)]
            if kind == "view":
                view, is_strided = VIEWS[choice % len(VIEWS)]
                copies = is_strided and level == "2.5"
                pairs.append(
                    (view(x), view(t).clone(memory_format=torch.contiguous_format) if copies else view(t))
                )
            elif kind == "write":
                ours, formula = WRITES[choice % len(WRITES)]
                ours(x, y.sin().mean() * weight.mean())
                t.copy_(formula(t.clone(), u.clone().sin().mean() * twin.mean()))
            elif kind == "read":
                loss, wanted = loss + (x * x).sum(), wanted + (t.clone() ** 2).sum()
            elif len(pairs) > 1:
                del pairs[which % len(pairs)]
        for x, t in pairs:
            np.testing.assert_allclose(x.numpy(), t.detach(), atol=1e-12)
            loss, wanted = loss + x.sin().sum(), wanted + t.sin().sum()
        loss.backward()
        wanted.backward()
    np.testing.assert_allclose(weight.grad.numpy(), twin.grad, atol=1e-10)


def test_a_write_to_a_view_of_a_weight_leaves_it_a_leaf():
    w = ramp(2, 2, grad=True)
    first, _ = w.unbind()
    row = w[0].clip_(1.5, 9)
    (row.sum() + (w * w).sum() + first.sum()).backward()
    assert w.is_leaf and w.tolist() == [[1.5, 2], [3, 4]]
    assert w.grad.tolist() == [[4, 6], [6, 8]]


def test_a_frozen_parameter_that_took_rows_trains_again():
    layer, other = paddle.nn.Linear(2, 2), ramp(2, 2, grad=True)
    layer.weight.stop_gradient = True
    layer.weight[0] = other[0]
    layer.weight[1].fill_(0)
    optimizer = paddle.optimizer.SGD(1.0, parameters=[layer.weight])
    seen = []
    for _ in range(2):
        layer.weight.sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        seen.append(layer.weight.tolist())
    # As in Paddle, the first gradient of the row goes to where it came from.
    assert seen == [[[1, 2], [-1, -1]], [[0, 1], [-2, -2]]]
    assert other.grad.tolist() == [[1, 1], [0, 0]]


def test_a_buffer_written_through_a_view_stays_out_of_the_graph():
    layer, w = paddle.nn.Layer(), ramp(2, grad=True)
    layer.register_buffer("sums", paddle.zeros([2, 2]))
    for _ in range(2):
        square = w * w
        layer.sums[0].add_(square)
        (square * layer.sums[0].clone()).sum().backward()
    assert layer.sums.stop_gradient and layer.sums.tolist() == [[2, 8], [0, 0]]


@pytest.mark.parametrize(
    "write",
    [lambda k: k.fill_(5), lambda k: k.data.zero_(), lambda k: k[:1].scale_(2.0), lambda k: k.uniform_()],
)
def test_backward_refuses_a_constant_that_changed(write):
    k = paddle.ones([2])
    y = (ramp(2, grad=True) * k).sum()
    write(k)
    assert k.inplace_version == 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


@pytest.mark.parametrize("write", [lambda k, v: k.set_value(v), lambda k, v: k.copy_(v, False)])
def test_backward_takes_values_that_paddle_sets_unseen(write):
    w, k = ramp(2, grad=True), paddle.ones([2])
    y = (w * k).sum()
    write(k, paddle.full([2], 5.0))
    y.backward()
    assert w.grad.tolist() == [5, 5]


def test_what_only_torch_keeps_for_backward_may_change():
    w, ids = ramp(2, 2, grad=True), paddle.to_tensor([[0, 1], [0, 1]])
    x, mask = w * 2, w > 1
    loss = (
        F.relu6(x).sum() + x[mask].sum() + x.masked_fill(mask, 0.0).sum() + F.embedding(ids[:, :1], w).sum()
    )
    x[:], mask[:], ids[:] = 9.0, False, 1
    loss.backward()
    assert w.grad.tolist() == [[6, 6], [2, 2]]


@pytest.mark.parametrize("computed", [False, True])
def test_a_view_keeps_its_hooks_when_its_source_changes(computed):
    w = ramp(2, 2, grad=True)
    x = w * 1 if computed else w
    row = x[0]
    row.retain_grads()
    row.register_hook(lambda grad: grad * 10)
    with paddle.set_grad_enabled(computed):
        x[:, 1] = 0.0
    row.sum().backward()
    assert (row.tolist(), row.grad.tolist(), w.grad.tolist()) == ([1, 0], [1, 1], [[10, 10], [0, 0]])


def test_a_detached_tensor_may_change_after_its_source_is_gone():
    w = ramp(2, grad=True)
    x = w * 4
    y, detached = F.relu6(x), x.detach()
    del x
    detached.zero_()
    y.sum().backward()
    assert w.grad.tolist() == [4, 0]


def test_second_derivatives_pass_a_write_to_what_the_graph_holds():
    w = ramp(2, grad=True)
    x = w * 1
    x[:1] = x[:1] * x[1:]
    (first,) = paddle.grad((x * x).sum(), w, create_graph=True)
    first.sum().backward()
    assert w.grad.tolist() == [16, 12]


def test_a_graph_that_wrote_to_its_own_operand_is_freed():
    x = ramp(2, 2, grad=True) * 1
    x[:, 0] = x[:, 0].clip(0, 2) * x[:, 1]
    memory = weakref.ref(x._t.untyped_storage())
    gc.disable()
    try:
        del x
        assert memory() is None
    finally:
        gc.enable()


def test_detached_and_complex_forms_follow_a_tracked_write():
    w = ramp(2, 2, grad=True)
    x = w * 1
    square, detached, pairs = x * x, x.detach(), paddle.as_complex(x)
    x[0] = 0.0
    assert detached.tolist() == [[0, 0], [3, 4]] and pairs.tolist() == [0, 3 + 4j]
    (square.sum() + pairs.real().sum()).backward()
    assert w.grad.tolist() == [[2, 4], [7, 8]]


@pytest.mark.parametrize("grad", [False, True])
def test_a_reversed_slice_is_a_view(grad):
    x = ramp(4, grad=grad) * 1
    v = x[::-1][::-2]
    v[0] = 9.0
    x[2] = 7.0
    x[::-1][:1].scale_(2.0)
    assert (x.tolist(), v.tolist()) == ([9, 2, 7, 8], [9, 7])


@pytest.mark.parametrize(("name", "wanted"), [("2.4", [4, 3, 2]), ("2.6", [4, 3, 2]), ("3.3", [4, 3, 2, 1])])
def test_an_end_before_the_axis(level, name, wanted):
    level(name)
    assert (
        ramp(4)[3:-10:-1].tolist() == paddle.strided_slice(ramp(4), [0], [3], [-10], [-1]).tolist() == wanted
    )


def test_stop_gradient_belongs_to_one_tensor_and_to_later_ops():
    x = ramp(2, 2)
    column, flat = x[:, 0], x.reshape([4])
    column.stop_gradient = False
    x[0, 1] = 5.0
    x.stop_gradient = False
    loss = (column * column).sum() + (x * 3).sum()
    x.stop_gradient = True
    loss.backward()
    assert flat.stop_gradient and column.grad.tolist() == [2, 6] and x.grad.tolist() == [[3, 3], [3, 3]]


def test_assigning_a_gradient_copies_it():
    a, b, given = ramp(2, grad=True), ramp(2, grad=True), ramp(2)
    a.sum().backward()
    held = a.grad
    a.grad = b.grad = given
    given.zero_()
    assert held.tolist() == a.grad.tolist() == b.grad.tolist() == [1, 2]


def test_a_seed_is_not_kept_as_the_gradient():
    w, seed = ramp(2, grad=True), ramp(2)
    for _ in range(2):
        w.reshape([2]).backward(seed)
    assert (seed.tolist(), w.grad.tolist()) == ([1, 2], [2, 4])


def test_copies_of_computed_tensors_and_of_views():
    w = ramp(2, grad=True)
    twin = copy.deepcopy(w * 2)
    twin.sum().backward()
    assert twin.is_leaf and twin.grad.tolist() == [1, 1] and w.grad is None
    x = ramp(2, 2)
    for row in (copy.deepcopy(x[0]), pickle.loads(pickle.dumps(x[0]))):
        row.zero_()
    assert x.tolist() == [[1, 2], [3, 4]]


def test_a_layer_with_weight_norm_is_copied():
    layer = paddle.nn.utils.weight_norm(paddle.nn.Linear(2, 1))
    twin = copy.deepcopy(layer)
    twin.weight_g.set_value(twin.weight_g * 2)
    np.testing.assert_allclose(twin(ramp(1, 2)), 2 * layer(ramp(1, 2)), rtol=1e-6)


def test_compiled_code_writes_through_views():
    def clipped(t):
        x = paddle.from_torch(t) * 2
        x[:, 1:].clip_(0, 5)
        x[0] = x[0] * x[1]
        return x._t

    t = torch.tensor([[1.0, 2], [3, 4]], requires_grad=True)
    out = torch.compile(clipped, fullgraph=True, backend="aot_eager")(t)
    out.sum().backward()
    assert out.tolist() == [[12, 20], [6, 5]] and t.grad.tolist() == [[12, 10], [6, 0]]


def test_paddle_1_keeps_the_gradients_of_results(level):
    level("1.8")
    y = ramp(2, grad=True) * 2
    (y * 3).backward()
    assert y.gradient().tolist() == [3, 3]


def test_increment_goes_unseen_up_to_2_4(level):
    level("2.4")
    w, step = ramp(1, grad=True), ramp(1)
    y = w * step
    paddle.increment(step)
    y.backward()
    assert w.grad.tolist() == [2]


def test_paddle_1_has_no_views_and_takes_changed_values(level):
    level("1.8")
    x, w = ramp(2), ramp(2, grad=True)
    copies, y = [x.reshape([2]), x.detach(), x.unsqueeze(0)[0]], w * x
    paddle.assign(x * 3, x)
    y.backward()
    assert [held.tolist() for held in copies] == [[1, 2]] * 3 and w.grad.tolist() == [3, 6]


def test_grad_counts_the_uses_before_a_write_to_shared_memory():
    y = ramp(2, 2, grad=True) * 1
    row = y[0]
    before = (row * 2).sum()
    y[1] = 0.0
    assert paddle.grad(before + (row * 3).sum(), row)[0].tolist() == [5, 5]
    y = ramp(2, 2, grad=True) * 1
    row, whole = y[0], (y * 5).sum()
    row.scale_(2.0)
    assert paddle.grad(whole, y)[0].tolist() == [[5, 5], [5, 5]]


def test_copy_and_equal_parts_have_their_own_memory(level):
    level("3.3")
    x = ramp(3)
    held = [copy.copy(x), paddle.tensor_split(x, 2)[0], paddle.tensor_split(x, [2])[0]]
    x.zero_()
    assert [part.tolist() for part in held] == [[1, 2, 3], [1, 2], [0, 0]]


def test_a_gradient_does_not_stop_gradients_until_told_to():
    w = ramp(2, grad=True)
    w.sum().backward()
    grad = w.grad
    assert not grad.stop_gradient
    grad.stop_gradient = True
    assert grad.stop_gradient


def test_a_thawed_parameter_is_no_leaf():
    weight = paddle.nn.Linear(2, 2).weight
    weight.stop_gradient = True
    weight[0] = ramp(2, grad=True)
    assert not weight.is_leaf and not weight.stop_gradient


def test_a_copied_parameter_has_only_paddles_attributes():
    weight = paddle.nn.Linear(2, 2).weight
    weight.tag, weight.need_clip = 3, False
    twin = copy.deepcopy(weight)
    assert not hasattr(twin, "tag") and not twin.need_clip


@pytest.mark.parametrize(("name", "is_old"), [("2.6", True), ("3.3", False)])
def test_what_data_and_dlpack_share(chosen, name, is_old):
    chosen(name)
    w, x = ramp(2, grad=True), ramp(2)
    w.data = x
    taken = paddle.utils.dlpack.from_dlpack(paddle.utils.dlpack.to_dlpack(x))
    x.zero_()
    assert (w.stop_gradient, w.tolist(), taken.tolist()) == (is_old, [0, 0], [1, 2] if is_old else [0, 0])


def test_paddle_1_gives_zeros_to_a_weight_frozen_after_use(level):
    level("1.8")
    w = ramp(2, grad=True)
    y = w * 3
    w.stop_gradient = True
    y.backward()
    assert w.gradient().tolist() == [0, 0]


def test_layer_norm_counts_a_constant_scale_in_its_gradient():
    """The values are Paddle's for a scale that takes a gradient, and those of finite differences."""
    x, scale = ramp(1, 3, grad=True), ramp(3) / 4
    (F.layer_norm(x / 4, [3], scale, paddle.to_tensor([0.5, 0.625, 0.75])) ** 2).sum().backward()
    np.testing.assert_allclose(x.grad * 4, [[1.1003964, -2.2036197, 1.1032238]], rtol=1e-4)


@pytest.mark.parametrize("over", [lambda held: frombuffer(held, "float32"), paddle.from_dlpack])
@pytest.mark.cpu
def test_a_write_with_a_gradient_reaches_borrowed_memory(over):
    held = np.ones(2, "float32")
    x, weight = over(held), paddle.to_tensor([2.0, 2.0], stop_gradient=False)
    product = x * weight
    x.add_(weight)
    assert held.tolist() == [3, 3] and product.tolist() == [2, 2]
    x[0] = weight[0] * 3
    assert held.tolist() == x.tolist() == [6, 3]
    x.sum().backward(retain_graph=True)
    assert weight.grad.tolist() == [3, 1]
    x.add_(weight)
    assert held.tolist() == [8, 5]


@pytest.mark.parametrize("through_view", [False, True])
@pytest.mark.cpu
def test_borrowed_memory_stays_while_a_graph_and_a_view_hold_it(through_view):
    held = np.ones(3, "float32")
    x, weight = paddle.from_dlpack(held), ramp(3, grad=True)
    x.add_(weight)
    view = x[1:]
    loss = (x * x).sum() + (view**3).sum()
    (view if through_view else x).scale_(2.0)
    first = 2 if through_view else 4
    assert held.tolist() == x.tolist() == [first, 6, 8] and view.tolist() == [6, 8]
    (loss + x.sum() + view.sum()).backward()
    assert weight.grad.tolist() == [4 + first / 2, 6 + 27 + 4, 8 + 48 + 4]
    held[1] = 9
    assert view.tolist() == [9, 8]


def test_a_borrowed_result_keeps_its_gradient_after_a_write_to_its_view():
    weight = torch.tensor([0.5, 1.0], requires_grad=True)
    x = borrow(lent := weight.tanh())
    (view := x[:1]).scale_(3.0)
    assert lent[0].item() == view.item() == pytest.approx(3 * np.tanh(0.5))
    x.sum().backward()
    np.testing.assert_allclose(weight.grad, [3, 1] / np.cosh([0.5, 1.0]) ** 2, rtol=1e-5)


@pytest.mark.parametrize("function", [lambda x: 2**x, paddle.square, paddle.log, paddle.sin, F.gelu])
def test_backward_refuses_a_changed_weight_that_paddle_needs_too(function):
    x = ramp(2, grad=True)
    y = function(x)
    x.detach()[:] = 5.0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()
