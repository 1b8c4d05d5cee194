"""Each shortcut gives what the op table gives. An observer is enough to turn the shortcuts off."""

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import nn, static
from paddle_compat._core.level import LEVELS
from paddle_compat._core.lod import lod_of, with_lod
from paddle_compat._core.state import state
from paddle_compat._core.tensor import wrap
from paddle_compat._ops import find_op

F = nn.functional


def assert_same_without_shortcuts(run):
    results = []
    for observers in ((), (lambda *_: None,)):
        paddle.seed(0)
        with state.changed(observers=observers), paddle.utils.unique_name.guard():
            results.append([np.array(x) for x in run()])
    for quick, general in zip(*results, strict=True):
        assert (quick.shape, quick.dtype) == (general.shape, general.dtype)
        np.testing.assert_allclose(quick, general, rtol=1e-5, atol=1e-6)


def labels(*values):
    return paddle.to_tensor(values, "int64")


@pytest.mark.parametrize(
    "function",
    [
        paddle.add,
        paddle.subtract,
        paddle.multiply,
        paddle.divide,
        paddle.matmul,
        lambda x, y: x @ y,
        lambda x, y: (2 - x * 0.1) / 3 + y**2 * (y > 0).astype("float32") + 1 / (-0.0 * x).exp(),
        lambda x, y: x[labels(2, -1, 0)] * y[y > 0].sum(),
        lambda x, y: x * y.clone().detach().multiply_(x.detach()).subtract_(y.detach()) + y,
        lambda x, y: x * (same := y.detach().clone()).add_(same.T) + y,
        lambda x, y: paddle.tile(x, [1, 2])[:, 1:4] * paddle.split(y, [1, 2])[0],
        lambda x, y: x.sum() * y.mean(),
        lambda x, y: x[0, 0].sum() * y[0, 0].mean() * paddle.mean(y.detach()) + paddle.sum(x[:0]),
        lambda x, y: x.sum(0) * y.mean(-1, keepdim=True) + x.round().max(1) * y.amin(0) + x.prod(1),
        lambda x, y: x.detach().mean(1) * y * y.detach().min(-2, True) * x * x.any(0).astype("float32"),
        lambda x, y: x.transpose([1, 0]) * y[None].transpose((-1, 0, 1))[:, 0],
        lambda x, y: F.pad((x * y)[None], [1, 2], value=0.5, data_format="NLC"),
        lambda x, y: F.pad((x * y)[None], [0, 2], data_format="NCL"),
        lambda x, y: F.pad((x * y)[None, None], [1, 2, 0, 3]),
        lambda x, y: F.pad((x * y)[None, :, :, None], [1, 2, 0, 3], data_format="NHWC"),
        lambda x, y: F.dropout(x, 0.4) * F.dropout(y.detach(), 0.2) + y,
        lambda x, y: F.linear(x, y, y[0]),
        lambda x, y: F.linear(x[0], y, y),
        lambda x, y: F.cross_entropy(x * y, labels(0, 2, 1)),
        lambda x, y: F.cross_entropy(x * y * 300, labels(0, 2, 1).unsqueeze(1)),
        lambda x, y: F.cross_entropy(x * y, labels(0, -100, 1)),
        lambda x, y: F.cross_entropy(x * y, labels(2, 2, 2), ignore_index=2),
    ],
)
def test_values_and_gradients(function):
    def run():
        x, y = (paddle.randn([3, 3]).requires_grad_() for _ in range(2))
        out = function(x, y)
        out.backward()
        return out, x.grad, y.grad

    assert_same_without_shortcuts(run)


@pytest.mark.parametrize("level", ["2.4", "2.5", "3.3"])
def test_reductions_and_transposes_at_each_level(level):
    def run():
        x, empty = paddle.arange(6.0).reshape([2, 3]), paddle.zeros([0, 3])
        turned = x.transpose([1, 0])
        turned[0] = 9.0  # It is a view from 2.6.
        return x, turned, x[0].sum(0), x[0].max(-1), x.mean(0), empty.sum(0), empty.mean(0), empty.mean(1)

    with state.changed(level=LEVELS[level]):
        assert_same_without_shortcuts(run)


@pytest.mark.parametrize("kind", [nn.LSTMCell, nn.GRUCell])
@pytest.mark.parametrize(
    ("is_reverse", "time_major", "batch"), [(False, False, 5), (True, True, 6), (True, False, 1)]
)
def test_a_stock_cell_along_a_sequence(kind, is_reverse, time_major, batch):
    """A state with a batch of 1 is broadcast."""

    def run():
        cell, x = kind(3, 4), paddle.randn([5, 6, 3]).requires_grad_()
        firsts = [paddle.randn([batch, 4]).requires_grad_() for _ in range(1 + (kind is nn.LSTMCell))]
        out, last = nn.RNN(cell, is_reverse, time_major)(x, firsts if firsts[1:] else firsts[0])
        lasts = last if isinstance(last, tuple) else (last,)
        (slope,) = paddle.grad(out.square().sum() + lasts[-1].sum(), x, create_graph=True)
        (out.mean() + slope.square().mean()).backward()
        return out, *lasts, slope, *(value.grad for value in (x, *firsts, *cell.parameters()))

    assert_same_without_shortcuts(run)


def test_a_changed_cell_is_called_at_each_step():
    x, calls = paddle.randn([2, 5, 3]), []
    hooked, changed = nn.GRUCell(3, 4), nn.LSTMCell(3, 4)
    hooked.register_forward_pre_hook(lambda *_: calls.append("hook"))
    changed._activation = lambda value: calls.append("activation") or value
    nn.RNN(hooked)(x), nn.RNN(changed)(x)
    assert calls == ["hook"] * 5 + ["activation"] * 10


@pytest.mark.parametrize("momentum", [0.0, 0.9])
def test_an_update_takes_a_gradient_of_another_shape(momentum):
    weights, speeds = ([torch.full((2, 3), value) for _ in range(2)] for value in (1.0, 0.0))
    grads = [torch.arange(6.0), torch.arange(6.0).view(3, 2)]
    find_op("merged_momentum").fn(weights, grads, speeds, [torch.ones(1)], None, None, mu=momentum)
    torch.testing.assert_close(weights, [1 - torch.arange(6.0).view(2, 3)] * 2)


OPTIMIZERS = [
    lambda **given: paddle.optimizer.SGD(0.1, **given),
    lambda **given: paddle.optimizer.Momentum(0.1, use_nesterov=True, weight_decay=0.1, **given),
    lambda **given: paddle.optimizer.AdamW(0.1, apply_decay_param_fun=lambda name: ".w_" in name, **given),
    lambda **given: paddle.optimizer.Adam(
        0.1, weight_decay=0.1, grad_clip=nn.ClipGradByGlobalNorm(0.01), **given
    ),
    lambda **given: paddle.optimizer.RMSProp(0.1, grad_clip=nn.ClipGradByNorm(0.1), **given),
    lambda **given: paddle.optimizer.Lamb(0.1, grad_clip=nn.ClipGradByValue(0.05), **given),
]


def network():
    return nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3))


@pytest.mark.parametrize("make", OPTIMIZERS)
def test_a_step_follows_changes_between_steps(make):
    def run():
        net = network()
        optimizer, (first, second, third, _) = make(parameters=net.parameters()), net.parameters()
        for change in (
            lambda: None,
            lambda: optimizer.set_lr(0.3),
            lambda: setattr(first, "stop_gradient", True),
            lambda: second.optimize_attr.update(learning_rate=0.5),
            lambda: second.optimize_attr.update(learning_rate=1.0),
            lambda: setattr(third, "regularizer", paddle.regularizer.L1Decay(0.5)),
        ):
            change()
            net(paddle.randn([2, 3])).square().mean().backward()
            optimizer.step()
            optimizer.clear_grad()
        return net.parameters()

    assert_same_without_shortcuts(run)


@pytest.mark.parametrize("make", OPTIMIZERS)
def test_a_program_merges_its_updates(make):
    def run():
        main, startup = static.Program(), static.Program()
        with (
            state.changed(static=True),
            static.program_guard(main, startup),
            static.scope_guard(static.Scope()),
        ):
            net = network()
            make().minimize(net(paddle.randn([2, 3])).square().mean())
            executor = static.Executor()
            executor.run(startup)
            return [executor.run(main, fetch_list=net.parameters()) for _ in range(3)][-1]

    assert_same_without_shortcuts(run)


@pytest.mark.parametrize("axis", [1, -1])
def test_cross_entropy_has_autograds_gradient_in_a_program(axis):
    logits = np.random.default_rng(0).normal(size=(2, 3, 3)).astype("float32")
    label = np.expand_dims(np.array([[0, 1, 2], [2, 2, 1]]), axis)

    def total(x, y, with_softmax):
        loss, softmax = F.softmax_with_cross_entropy(x, y, ignore_index=1, return_softmax=True, axis=axis)
        return loss.square().sum() + (softmax.square().sum() if with_softmax else 0)

    for with_softmax in (False, True):
        x = paddle.to_tensor(logits, stop_gradient=False)
        total(x, paddle.to_tensor(label), with_softmax).backward()
        with state.changed(static=True), static.program_guard(static.Program()):
            given = static.data("x", logits.shape)
            given.stop_gradient = False
            grads = static.gradients(
                total(given, static.data("y", label.shape, "int64"), with_softmax), given
            )
            (grad,) = static.Executor().run(feed={"x": logits, "y": label}, fetch_list=grads)
        np.testing.assert_allclose(grad, x.grad, atol=1e-6)


@pytest.mark.parametrize("attrs", [{}, {"is_reverse": True}, {"origin_mode": True}])
def test_a_lone_sequence_is_tagged_as_it_is_in_a_batch(attrs):
    torch.manual_seed(0)
    x, h, weight, bias, moves = (torch.randn(shape) for shape in ((7, 12), (2, 4), (4, 12), (1, 12), (6, 4)))
    x[2, :8] *= 200  # The gates saturate.

    def tagged(offsets):
        with torch.no_grad():
            rows = with_lod(x[: offsets[-1]], [offsets])
            states = find_op("gru").fn(rows, h[: len(offsets) - 1], weight, bias, **attrs)[-1]
            return states[:5], find_op("crf_decoding").fn(with_lod(states, [offsets]), moves, None, None)[:5]

    torch.testing.assert_close(tagged([0, 5]), tagged([0, 5, 7]))


def test_a_large_cleared_gradient_is_zero_to_whatever_looks():
    used, unused, held, viewed = parameters = [
        paddle.create_parameter([256, 256], "float32") for _ in range(4)
    ]
    optimizer = paddle.optimizer.Momentum(1.0, 0.5, parameters)
    first = unused.numpy()
    sum(p.sum() for p in parameters).backward()
    optimizer.step()
    holders = held.grad, viewed.grad.detach()
    optimizer.clear_grad()
    assert [p._t.grad is None for p in parameters] == [True, True, False, False]
    (3 * (used + held + viewed).sum()).backward()
    assert [float(grad.mean()) for grad in (used.grad, *holders)] == [3, 3, 3]
    optimizer.step()
    optimizer.clear_grad()
    optimizer.step()  # Only the velocity moves it.
    np.testing.assert_allclose(unused, first - 1.75, atol=1e-6)
    optimizer.clear_grad()
    assert not used.grad.numpy().any()
    optimizer.clear_grad()
    optimizer.clear_grad(set_to_zero=False)
    assert used.grad is None


@pytest.mark.parametrize(
    "function",
    [
        lambda x, _: x.sum(),
        lambda x, _: x[0] @ x[0],
        lambda x, _: paddle.matmul(x[0], x[0]),
        lambda x, _: x[:1, 0].reshape([]),
        lambda x, _: paddle.unbind(x[0])[0],
        lambda x, _: F.cross_entropy(x, labels(0, 2, 1)),
        lambda x, rows: x * rows,
        lambda x, rows: paddle.add(x, rows),
        lambda x, rows: F.linear(rows, x, x[0]),
        lambda x, rows: paddle.concat([x, rows], 1),
        lambda x, rows: paddle.topk(rows, 1)[0],
        lambda x, rows: paddle.maximum(x, rows),
    ],
)
def test_an_old_level_gives_an_axis_and_passes_lod_on(function):
    def run():
        x = paddle.randn([3, 3])
        out = function(x, wrap(with_lod(x._t, [[0, 1, 3]])))
        assert out.ndim
        return out, lod_of(out._t)

    with state.changed(level=LEVELS["2.4"]):
        assert not state.detour
        assert_same_without_shortcuts(run)


def test_many_sparse_gradients_add_up():
    dense = [torch.tensor([[0.0, 0], [1, 2], [0, 0]]).roll(i % 2, 0) * i for i in range(1, 5)]
    total = find_op("sum").fn([x.to_sparse(1) for x in dense])
    assert total.is_sparse and torch.equal(total.to_dense(), sum(dense))
