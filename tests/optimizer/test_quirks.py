"""What the releases do where one might expect otherwise. Each was seen on real Paddle."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.distributed.fleet.utils import recompute


def one(name=None):
    return paddle.create_parameter(
        [1], "float32", name, default_initializer=paddle.nn.initializer.Constant(1.0)
    )


def values(optimizer, loss, fetch, steps=1):
    optimizer.minimize(loss)
    executor = fluid.Executor()
    executor.run(fluid.default_startup_program())
    return [executor.run(fetch_list=[fetch])[0].item() for _ in range(steps)]


def test_only_set_lr_changes_a_fixed_rate_after_the_first_step():
    w = one()
    opt, seen = paddle.optimizer.SGD(0.1, [w]), []
    w.sum().backward()
    for change in (lambda: None, lambda: setattr(opt, "_learning_rate", 0.5), lambda: opt.set_lr(0.5)):
        change()
        opt.step()
        seen.append(w.item())
    assert seen == pytest.approx([0.9, 0.8, 0.3])


@pytest.mark.parametrize(("clipped", "want"), [(["a"], 0.0), (["a", "b"], 0.9)])
def test_set_gradient_clip_acts_only_if_it_covers_every_parameter(static, clipped, want):
    a, b = one("a"), one("b")
    fluid.clip.set_gradient_clip(fluid.clip.GradientClipByValue(0.1), clipped)
    assert values(fluid.optimizer.SGD(1.0), a + b, a) == pytest.approx([want])


@pytest.mark.parametrize(("api", "want"), [("1.8", [0, 0]), ("2.4", [0, -0.5])])
def test_lookahead_takes_its_slow_copy_as_the_release_does(level, static, api, want):
    level(api)
    w = one()
    assert values(fluid.optimizer.LookaheadOptimizer(fluid.optimizer.SGD(1.0), 0.5, 2), w * 1, w, 2) == want


@pytest.mark.parametrize(("api", "want"), [("1.8", 1.0), ("2.4", 0.25)])
def test_a_fetched_gradient_is_clipped_from_2_4(level, static, api, want):
    level(api)
    opt = fluid.optimizer.SGD(1.0, grad_clip=fluid.clip.GradientClipByGlobalNorm(0.25))
    assert values(opt, one("w") * 1, "w@GRAD") == [want]


def test_a_test_program_cloned_before_minimize_moves_the_schedule_on(static):
    rate = fluid.layers.exponential_decay(1.0, 1, 0.5)
    test, executor = fluid.default_main_program().clone(for_test=True), fluid.Executor()
    executor.run(fluid.default_startup_program())
    assert [executor.run(test, fetch_list=[rate])[0].item() for _ in range(2)] == [1, 0.5]


def test_recompute_moves_running_statistics_twice():
    norm = paddle.nn.BatchNorm1D(1, momentum=0.5)
    recompute(norm, paddle.to_tensor([[3.0], [5.0]], stop_gradient=False)).square().sum().backward()
    np.testing.assert_allclose(norm._mean.numpy(), [3])


@pytest.mark.parametrize(("api", "want"), [("2.6", -1.0), ("3.3", 0.0)])
def test_no_grad_stops_gradients_in_a_program_from_paddle_3(level, static, api, want):
    level(api)
    w = one()
    with paddle.no_grad():
        copy = w * 1
    assert values(paddle.optimizer.SGD(1.0), w + copy, w) == [want]


@pytest.mark.parametrize(("api", "want"), [("1.8", 6), ("2.4", 8)])
def test_paddle_1_replaces_the_gradients_that_backward_reaches(level, api, want):
    level(api)
    a, b = (paddle.to_tensor([1.0], stop_gradient=False) for _ in range(2))
    (a * 2 + b).backward()
    (a * 5 + a).backward()
    assert (a.grad.item(), b.grad.item()) == (want, 1)


def test_set_grad_enabled_needs_a_with_block_up_to_2_4(level):
    level("2.4")
    switch = paddle.set_grad_enabled(False)
    assert paddle.is_grad_enabled()
    with switch:
        assert not paddle.is_grad_enabled()


@pytest.mark.parametrize(("api", "want"), [("1.8", 0.5), ("2.4", 0.25)])
def test_ftrl_has_its_own_l2_from_2_4(level, static, api, want):
    level(api)
    w = one()
    assert values(fluid.optimizer.Ftrl(0.5, 0.0, 1.0), w * 1, w) == pytest.approx([want])
