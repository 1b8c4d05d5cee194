import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import static

X = np.sin(np.arange(24, dtype="float32")).reshape(4, 6)


@pytest.fixture(autouse=True)
def _static_mode():
    paddle.enable_static()


def build(wrap, optimizer=lambda: paddle.optimizer.Momentum(0.1), devices=(None, None)):
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup):
        x = static.data("x", [-1, 6])
        start = paddle.nn.initializer.Assign(np.cos(np.arange(36, dtype="float32")).reshape(6, 6) / 3)
        layer = paddle.nn.Linear(6, 6, weight_attr=start)
        with static.device_guard(devices[0]):
            hidden = paddle.ops.relu(layer(x))
        with static.device_guard(devices[1]):
            loss = paddle.ops.reduce_mean(paddle.ops.square(layer(hidden)), reduce_all=True)
        opt = wrap(optimizer())
        opt.minimize(loss)
    static.Executor().run(startup)
    return main, opt, layer.weight, loss


def train(main, fetches, feeds):
    return [static.Executor().run(main, {"x": x}, fetches) for x in feeds][-1]


def test_linear_layers_stay_adjacent_in_float16():
    main, _, weight, _ = build(static.amp.decorate)
    block = main.global_block()
    types = [op.type for op in block.ops]
    assert types[:6] == ["cast", "cast", "cast", "matmul_v2", "elementwise_add", "relu"]
    assert block.var(block.ops[5].output("Out")[0]).dtype == paddle.float16
    assert block.var(block.ops[types.index("square")].input("X")[0]).dtype == paddle.float32
    assert weight.dtype == block.var(weight.name + "@GRAD").dtype == paddle.float32


def test_each_device_has_its_own_cast():
    main, _, weight, _ = build(static.amp.decorate, devices=("gpu:0", "gpu:1"))
    casts = [op for op in main.global_block().ops if op.type == "cast" and op.input("X") == [weight.name]]
    assert [op.attr("op_device") for op in casts] == ["gpu:0", "gpu:1"]


@pytest.mark.parametrize(
    ("options", "dtype", "atol"),
    [
        ({}, paddle.float32, 2e-3),
        ({"level": "O2", "init_loss_scaling": 128}, paddle.float16, 2e-3),
        ({"level": "O2", "master_grad": True, "init_loss_scaling": 128}, paddle.float16, 2e-3),
        ({"level": "O1", "dtype": "bfloat16"}, paddle.float32, 2e-2),
        ({"level": "OD", "init_loss_scaling": 128}, paddle.float32, 2e-3),
    ],
)
def test_training_follows_float32(options, dtype, atol):
    main, _, weight, _ = build(lambda opt: opt)
    want = train(main, [weight, weight.name + "@GRAD"], [X] * 3)
    main, _, weight, _ = build(lambda opt: static.amp.decorate(opt, **options))
    got = train(main, [weight, weight.name + "@GRAD"], [X] * 3)
    assert weight.dtype == dtype
    np.testing.assert_allclose(got[0], want[0], atol=atol)
    if "master_grad" not in options:
        np.testing.assert_allclose(got[1], want[1], atol=atol)


@pytest.mark.parametrize("kind", ["SGD", "Momentum", "AdamW"])
def test_an_overflow_drops_the_gradients_and_lowers_the_scale(kind):
    main, opt, weight, _ = build(
        lambda opt: static.amp.decorate(opt, init_loss_scaling=64, decr_every_n_nan_or_inf=1, decr_ratio=0.5),
        lambda: getattr(paddle.optimizer, kind)(0.1, weight_decay=0.1),
    )
    before, scale = train(main, [weight, opt.get_loss_scaling()], [X])
    after, lowered = train(main, [weight, opt.get_loss_scaling()], [X * 1e6])
    if kind == "AdamW":
        np.testing.assert_array_equal(after, before)
    elif kind == "SGD":
        np.testing.assert_allclose(after, before * 0.99, rtol=1e-6)
    else:
        assert np.isfinite(after).all() and (after != before).all()
    assert (scale, lowered) == (64, 32)


def test_the_overflow_flag_can_be_replaced():
    def wrap(opt):
        opt = static.amp.decorate(opt, init_loss_scaling=1)
        opt.reduce_found_inf = lambda flag: paddle.ops.fill_any_like(flag, value=True)
        return opt

    main, _, weight, _ = build(wrap)
    np.testing.assert_array_equal(train(main, [weight], [X]), train(main, [weight], [X]))


def test_custom_lists():
    lists = static.amp.CustomOpLists(custom_black_list=["matmul_v2"])
    main, *_ = build(lambda opt: static.amp.decorate(opt, lists))
    assert "cast" not in [op.type for op in main.global_block().ops]
    with pytest.raises(ValueError, match="both"):
        static.amp.CustomOpLists(["exp"], ["exp"])


@pytest.mark.parametrize("level", ["O1", "O2"])
def test_sparse_gradients_and_branches(level):
    def trained(wrap):
        with static.program_guard(static.Program(), static.Program()):
            table = paddle.nn.Embedding(4, 6, sparse=True, weight_attr=paddle.nn.initializer.Assign(X))
            rows = table(paddle.to_tensor([1, 3]))
            hidden = paddle.matmul(rows, rows, transpose_y=True)
            chosen = static.nn.cond(rows.sum() < 100, lambda: paddle.matmul(hidden, hidden), lambda: hidden)
            clip = paddle.nn.ClipGradByGlobalNorm(1.0)
            wrap(paddle.optimizer.SGD(0.1, grad_clip=clip)).minimize(chosen.mean())
            static.Executor().run(static.default_startup_program())
            return static.Executor().run(fetch_list=[table.weight])[0]

    got = trained(lambda opt: static.amp.decorate(opt, level=level, init_loss_scaling=8))
    np.testing.assert_allclose(got, trained(lambda opt: opt), atol=1e-3)
    assert np.abs(got - X).max() > 0.01
