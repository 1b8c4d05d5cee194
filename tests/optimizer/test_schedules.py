import copy
import math

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.optimizer import lr

FIRST_FIVE = [
    (lr.NoamDecay(4, 1), [0, 0.5, 0.5 / 2**0.5, 0.5 / 3**0.5, 0.25]),
    (lr.PiecewiseDecay([1, 3], [3.0, 2.0, 1.0]), [3, 2, 2, 1, 1]),
    (lr.NaturalExpDecay(1.0, math.log(2)), [1, 1 / 2, 1 / 4, 1 / 8, 1 / 16]),
    (lr.InverseTimeDecay(1.0, 1.0), [1, 1 / 2, 1 / 3, 1 / 4, 1 / 5]),
    (lr.ExponentialDecay(1.0, 0.5), [1, 1 / 2, 1 / 4, 1 / 8, 1 / 16]),
    (lr.PolynomialDecay(1.0, 2, 0.0, cycle=True), [1, 0.5, 0, 0.25, 0]),
    (lr.LinearWarmup(lr.ExponentialDecay(1.0, 0.5), 2, 0.0, 1.0), [0, 0.5, 1, 0.5, 0.25]),
    (lr.MultiStepDecay(1.0, [1, 4], 0.5), [1, 0.5, 0.5, 0.5, 0.25]),
    (lr.StepDecay(1.0, 2, 0.5), [1, 1, 0.5, 0.5, 0.25]),
    (lr.LambdaDecay(2.0, lambda epoch: epoch), [0, 2, 4, 6, 8]),
    (lr.MultiplicativeDecay(1.0, lambda epoch: epoch), [1, 1, 2, 6, 24]),
    (lr.LinearLR(1.0, 2, 0.5), [0.5, 0.75, 1, 1, 1]),
    (lr.CosineAnnealingDecay(1.0, 2), [1, 0.5, 0, 0.5, 1]),
    (lr.OneCycleLR(4.0, 5, 2, 1.0, 0.4, "linear"), [2, 4, 3, 2, 1]),
    (lr.CyclicLR(1.0, 3.0, 1, mode="triangular2"), [1, 3, 1, 2, 1]),
]


@pytest.mark.parametrize(("schedule", "want"), FIRST_FIVE, ids=lambda x: type(x).__name__)
def test_rates_across_a_save_and_restore(schedule, want):
    running, got = copy.deepcopy(schedule), []
    for _ in want:
        got.append(running())
        saved, running = running.state_dict(), copy.deepcopy(schedule)
        running.set_state_dict(saved)
        running.step()
    np.testing.assert_allclose(got, want, atol=1e-12)


def test_plateau_waits_for_its_patience():
    schedule, got = lr.ReduceOnPlateau(1.0, factor=0.5, patience=1), []
    for loss in (3.0, 2.0, 2.0, 2.0, 1.0):
        schedule.step(paddle.to_tensor(loss))
        got.append(schedule())
    assert got == [1, 1, 1, 0.5, 0.5]


def runs(fetch, count, after=lambda: None):
    executor, got = paddle.static.Executor(), []
    executor.run(paddle.static.default_startup_program())
    for _ in range(count):
        got.append(executor.run(fetch_list=[fetch])[0].item())
        after()
    return got


def test_a_program_follows_its_schedule(static):
    schedule = lr.ExponentialDecay(1.0, 0.5)
    w = paddle.create_parameter([1], "float32", is_bias=True)
    paddle.optimizer.SGD(schedule).minimize(w.sum())
    assert runs(w, 3, schedule.step) == [-1, -1.5, -1.75]


FLUID = [
    ("exponential_decay", (1.0, 2, 0.5, True), [1, 1, 0.5, 0.5]),
    ("natural_exp_decay", (1.0, 1, math.log(2)), [1, 0.5, 0.25, 0.125]),
    ("inverse_time_decay", (1.0, 1, 1.0), [1, 1 / 2, 1 / 3, 1 / 4]),
    ("polynomial_decay", (1.0, 2, 0.0, 1.0, True), [1, 0.5, 0, 0.25]),
    ("piecewise_decay", ([1, 3], [3.0, 2.0, 1.0]), [3, 2, 2, 1]),
    ("cosine_decay", (1.0, 2, 2), [1, 1, 0.5, 0.5]),
    ("noam_decay", (4, 1), [0.5, 0.5 / 2**0.5, 0.5 / 3**0.5, 0.25]),
]


@pytest.mark.parametrize(
    ("name", "args", "want"), [*FLUID, ("linear_lr_warmup", (5.0, 2, 0.0, 1.0), [0, 0.5, 5, 5])]
)
def test_fluid_decay_in_a_program(name, args, want, static):
    np.testing.assert_allclose(runs(getattr(fluid.layers, name)(*args), 4), want, atol=1e-6)


@pytest.mark.parametrize(("name", "args", "want"), FLUID)
def test_fluid_decay_moves_on_at_each_dygraph_update(name, args, want):
    w = paddle.create_parameter([1], "float32", is_bias=True)
    opt = fluid.optimizer.SGD(getattr(fluid.layers, name)(*args), [w])
    for _ in want:
        (loss := w.sum()).backward()
        opt.minimize(loss)
        opt.clear_gradients()
    np.testing.assert_allclose([-w.item(), opt.current_step_lr()], [sum(want), want[-1]], atol=1e-6)


def test_warm_restarts_begin_again_after_a_restore():
    running, rates = lr.CosineAnnealingWarmRestarts(1.0, 1, 2), []
    for _ in range(5):
        rates.append(running())
        running.step()
    assert rates == pytest.approx([1, 1, 0.5, 1, (1 + 0.5**0.5) / 2])
    restored = lr.CosineAnnealingWarmRestarts(1.0, 1, 2)
    restored.set_state_dict(running.state_dict())
    restored.step()
    assert (restored.last_epoch, restored()) == (6, 1)
