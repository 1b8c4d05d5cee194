import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat import optimizer as optim
from paddle_compat._core import unique_name
from paddle_compat._ops.updates.adam_variants import adamax

START = np.array([1, -2, 0.1], "float32")

#: What Paddle 3.3 gives after 12 steps down `sum(w ** 4)`.
RECORDED = [
    (optim.Adagrad, (0.1,), {"initial_accumulator_value": 0.1}, [0.60557, -1.52794, 0.08742]),
    (optim.Adadelta, (0.5, 0.01), {}, [0.31844, -0.89617, 0.08186]),
    (optim.RMSProp, (0.05, 0.95, 0.01, 0.5, True), {}, [0.1864, -0.69722, 0.07078]),
    (optim.Lamb, (0.1, 0.0), {}, [0.11939, -0.94619, 0.05726]),
    (optim.Momentum, (0.01,), {"use_nesterov": True, "weight_decay": 0.3}, [0.01139, 0.99761, 0.08034]),
    (optim.NAdam, (0.1,), {}, [0.40789, -1.24204, -0.02611]),
    (optim.RAdam, (0.02,), {}, [0.67616, -0.29848, 0.09362]),
    (optim.ASGD, (0.01, 3), {}, [0.69058, -0.7729, 0.09952]),
    (optim.Rprop, (0.3,), {}, [0.02896, -0.0008, 0.0184]),
    (optim.Adam, (0.1, 0.9, 0.5), {"amsgrad": True}, [0.25543, -1.05751, 0.04836]),
]
each_recorded = pytest.mark.parametrize(("kind", "args", "kwargs", "want"), RECORDED)


def weight(values=START, **attr):
    initializer = paddle.nn.initializer.Assign(values)
    attr = paddle.ParamAttr(initializer=initializer, **attr)
    return paddle.create_parameter(values.shape, "float32", attr=attr)


def descend(opt, *weights, steps=1, power=4):
    for _ in range(steps):
        sum((w**power).sum() for w in weights).backward()
        opt.step()
        opt.clear_grad()
    return weights[0].numpy()


def run_static(minimizer, w, steps, power=4):
    minimizer.minimize((w**power).sum())
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    return [executor.run(fetch_list=[w])[0] for _ in range(steps)][-1]


@each_recorded
def test_steps_and_resuming_match_paddle(kind, args, kwargs, want):
    w = weight(name="w")
    first = kind(*args, parameters=[w], **kwargs)
    descend(first, w, steps=5)
    second = kind(*args, parameters=[w], **kwargs)
    second.set_state_dict({key: value.numpy() for key, value in first.state_dict().items()})
    np.testing.assert_allclose(descend(second, w, steps=7), want, atol=3e-5)


@each_recorded
def test_static_steps_match_paddle(kind, args, kwargs, want, static):
    np.testing.assert_allclose(run_static(kind(*args, **kwargs), weight(), 12), want, atol=3e-5)


@pytest.mark.parametrize(
    ("kind", "kwargs", "want"),
    [
        (optim.Adam, {"epsilon": 0.1, "weight_decay": 0.5}, [0.6200715, -1.6095741, -0.0603452]),
        (optim.AdamW, {}, [0.6005999, -1.5941541, -0.0488370]),
        (optim.Adamax, {"epsilon": 0.1}, [0.6541276, -1.6285732, -0.0411609]),
        (optim.Lamb, {}, [0.4873320, -1.4771943, -0.0240996]),
    ],
)
@pytest.mark.parametrize("counting", [False, True])
def test_adam_family_matches_paddle_batched_or_not(kind, kwargs, want, counting):
    weights = weight(), weight()
    paddle.set_flags({"FLAGS_low_precision_op_list": int(counting)})
    got = descend(kind(0.1, parameters=weights, **kwargs), *weights, steps=4, power=2)
    np.testing.assert_allclose(got, want, atol=1e-6)


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
def test_lbfgs_matches_paddle(search):
    w = weight()
    opt = optim.LBFGS(max_iter=3, line_search_fn=search, parameters=[w])

    def closure():
        opt.clear_grad()
        (loss := (w**4).sum()).backward()
        return loss

    opt.step(closure)
    opt.step(closure)
    np.testing.assert_allclose(w.numpy(), [0.44074, -0.50621, 0.09827], atol=1e-5)


def test_groups_scale_the_rate_and_set_their_own_decay():
    a, b = weight(), weight()
    groups = [{"params": [a]}, {"params": [b], "learning_rate": 0.5, "weight_decay": 0.0}]
    descend(optim.SGD(0.1, groups, weight_decay=1.0), a, b, power=2)
    np.testing.assert_allclose([a.numpy(), b.numpy()], [START * 0.7, START * 0.9], rtol=1e-6)
    with pytest.raises(ValueError, match="one group"):
        optim.SGD(0.1, [{"params": [a]}, {"params": [a]}])


def test_a_parameters_regularizer_wins():
    w = weight(regularizer=paddle.regularizer.L1Decay(0.5))
    got = descend(optim.SGD(0.1, [w], weight_decay=9.0), w, power=2)
    np.testing.assert_allclose(got, START * 0.8 - 0.05 * np.sign(START), rtol=1e-6)


CLIPS = [
    (paddle.nn.ClipGradByValue(1.0), lambda g: np.clip(g, -1, 1)),
    (paddle.nn.ClipGradByNorm(1.0), lambda g: g / np.linalg.norm(g)),
    (paddle.nn.ClipGradByGlobalNorm(1.0), lambda g: g / np.linalg.norm(g)),
]


@pytest.mark.parametrize(("clip", "want"), CLIPS)
def test_clipping_in_a_program(clip, want, static):
    got = run_static(optim.SGD(1.0, grad_clip=clip), weight(), 1, power=2)
    np.testing.assert_allclose(got, START - want(2 * START), atol=1e-6)


def test_the_global_norm_leaves_out_parameters_that_need_no_clip():
    a, b, free = weight(), weight(), weight(need_clip=False)
    descend(optim.SGD(1.0, [a, b, free], grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0)), a, b, free, power=2)
    np.testing.assert_allclose(a.numpy(), START - START / np.linalg.norm([START, START]), atol=1e-6)
    np.testing.assert_allclose(free.numpy(), -START)


@pytest.mark.parametrize(
    "kind", [optim.SGD, optim.Momentum, optim.Adam, optim.AdamW, optim.Adagrad, optim.RMSProp]
)
@pytest.mark.parametrize("clip", [None, *(clip for clip, _ in CLIPS)])
def test_sparse_gradients_act_like_dense_ones(kind, clip, virtual_gpus):
    results = []
    for sparse in (False, True):
        table = weight(np.arange(8, dtype="float32").reshape(4, 2))
        opt = kind(0.1, parameters=[table], grad_clip=clip)
        for ids in ([1, 1, 3], [0]):
            (
                paddle.nn.functional.embedding(paddle.to_tensor(ids), table, sparse=sparse) ** 2
            ).sum().backward()
            opt.step()
            opt.clear_grad()
        results.append(table.numpy())
    np.testing.assert_allclose(*results, atol=1e-6)


@pytest.mark.cpu
def test_lazy_adam_leaves_other_rows_alone_and_takes_a_short_first_step_on_a_cpu():
    table = weight(np.ones((3, 2), "float32"))
    opt = optim.Adam(0.1, parameters=[table], lazy_mode=True)
    for row in (1, 0):
        paddle.nn.functional.embedding(paddle.to_tensor([row]), table, sparse=True).sum().backward()
        opt.step()
        opt.clear_grad()
    np.testing.assert_allclose(table.numpy()[1:, 0], [1 - 0.1 * 1.999**0.5 / 1.9, 1.0], rtol=1e-5)


def test_state_has_paddles_keys_and_refuses_another_model():
    with unique_name.guard():
        w = weight(name="w")
        opt = optim.Adam(optim.lr.StepDecay(0.1, 2), parameters=[w])
        descend(opt, w)
    keys = ["LR_Scheduler", "w_beta1_pow_acc_0", "w_beta2_pow_acc_0", "w_moment1_0", "w_moment2_0"]
    assert sorted(opt.state_dict()) == keys
    other = weight(name="other")
    fresh = optim.Adam(parameters=[other])
    fresh.set_state_dict(opt.state_dict())
    with pytest.raises(AssertionError, match="other_moment1"):
        descend(fresh, other)


def test_adadelta_ignores_the_rate_at_old_levels(level):
    level("2.4")
    w = weight()
    got = descend(optim.Adadelta(0.5, 0.01, parameters=[w]), w, steps=12)
    np.testing.assert_allclose(got, [0.20669, -0.61793, 0.07066], atol=1e-5)  # From Paddle 2.4.


def test_fluid_adam_with_shared_powers_takes_the_same_steps(static):
    got = run_static(fluid.optimizer.Adam(0.1, epsilon=0.1, use_global_beta_pow=True), weight(), 4, power=2)
    np.testing.assert_allclose(got, [0.6238875, -1.6115384, -0.0582434], atol=1e-6)


@pytest.mark.parametrize(
    ("make", "want"),
    [
        (lambda o: o.LarsMomentum(0.1, 0.9, 0.5, 1.0), START * 0.95),
        (lambda o: o.DecayedAdagrad(0.1, 0.75, 0.0), START - 0.2 * np.sign(START)),
        (lambda o: fluid.contrib.optimizer.Momentum(0.1, 0.9), START * 0.8),
        (lambda o: o.Ftrl(0.1), START - 0.1 * np.sign(START)),
        (lambda o: o.Dpsgd(0.1, 1.0, 1.0, 0.0), START - 0.1 * START / np.linalg.norm(START)),
    ],
)
def test_one_step_of_the_retired_optimizers(make, want, static):
    np.testing.assert_allclose(run_static(make(fluid.optimizer), weight(), 1, power=2), want, atol=1e-6)


def test_lookahead_pulls_back_every_k_steps():
    w = weight()
    opt = paddle.incubate.LookAhead(optim.SGD(0.25, [w]), alpha=0.5, k=2)
    np.testing.assert_allclose(descend(opt, w, steps=2, power=2), START * (0.5 + 0.25) / 2)


def test_model_average_applies_and_restores():
    w = weight()
    opt, average = optim.SGD(0.25, [w]), paddle.incubate.ModelAverage(1.0, [w])
    for _ in range(2):
        (w**2).sum().backward()
        opt.step()
        average.step()
        opt.clear_grad()
    with average.apply():
        np.testing.assert_allclose(w.numpy(), START * 0.375)
    np.testing.assert_allclose(w.numpy(), START * 0.25)


def test_moving_average_corrects_its_bias(static):
    w = weight()
    optim.SGD(0.25).minimize((w**2).sum())
    average, executor = paddle.static.ExponentialMovingAverage(0.5), paddle.static.Executor()
    average.update()
    executor.run(paddle.static.default_startup_program())
    executor.run()
    executor.run()
    held = paddle.static.global_scope().find_var(w.name).get_tensor()
    with average.apply(executor):
        np.testing.assert_allclose(np.array(held), START * 0.25 / 0.75, rtol=1e-6)
    np.testing.assert_allclose(np.array(held), START * 0.25)


def test_argument_errors():
    w = weight()
    with pytest.raises(AttributeError, match="parameters"):
        optim.SGD(0.1)
    with pytest.raises(TypeError, match="learning_rate"):
        optim.SGD(1, [w])
    with pytest.raises(TypeError, match="grad_clip"):
        optim.SGD(0.1, [w], grad_clip=1.0)
    with pytest.raises(ValueError, match="beta1"):
        optim.Adam(beta1=1.0, parameters=[w])
    with pytest.raises(RuntimeError, match="schedule"):
        optim.SGD(optim.lr.StepDecay(0.1, 2), [w]).set_lr(0.5)


@pytest.mark.parametrize(("name", "expected"), [("1.8", -0.24025191), ("2.4", -0.909091)])
def test_where_adam_adds_epsilon(level, name, expected):
    """Paddle's own first step, for a gradient near epsilon."""
    level(name)
    weight = paddle.create_parameter([1], "float32", default_initializer=paddle.nn.initializer.Constant(0))
    loss = (weight * 1e-7).sum()
    loss.backward()
    fluid.optimizer.Adam(1.0, parameter_list=[weight]).minimize(loss)
    np.testing.assert_allclose(weight.numpy(), [expected], rtol=1e-5)


@pytest.mark.parametrize(("device", "step"), [("cpu", 0.1), ("gpu", 0.05)])
def test_momentum_rescales_gradients_on_a_gpu_only(device, step, virtual_gpus):
    paddle.set_device(device)
    w = weight()
    opt = optim.Momentum(0.1, parameters=[w], rescale_grad=0.5)
    w.sum().backward()
    opt.step()
    np.testing.assert_allclose(w.numpy(), START - step, rtol=1e-6)


def test_lbfgs_takes_a_weight_decay_and_leaves_it_unused():
    w = weight()
    opt = optim.LBFGS(parameters=[w], weight_decay=0.5, line_search_fn="strong_wolfe")

    def loss():
        opt.clear_grad()
        (value := (w - 3).square().sum()).backward()
        return value

    opt.step(loss)
    np.testing.assert_allclose(w.numpy(), 3, rtol=1e-5)


def test_adamax_with_no_bias_left_to_divide_by_steps_to_infinity():
    param, grad, rate, moment, peak, pow1 = (torch.tensor([x]) for x in (1.0, 2.0, 0.1, 0.0, 1.0, 1.0))
    adamax(param, grad, rate, moment, peak, pow1, None, None)
    assert param.item() == -np.inf
