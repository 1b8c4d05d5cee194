"""Passes change no result, whatever a program shares, reads twice or overwrites."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat import static as S
from paddle_compat._core.state import state
from paddle_compat._passes import Stage, passes_at
from paddle_compat._passes.applying import rewrite

pytestmark = pytest.mark.usefixtures("static")
EXAMPLES = 40
F = nn.functional


def steps(kinds):
    """Each reads two earlier values, counted from the latest."""
    back = st.sampled_from([0, 0, 0, 0, 1, 2, 4])
    return st.lists(st.tuples(st.sampled_from(kinds.split()), back, back), min_size=2, max_size=12)


def built(steps, shape):
    values = [S.data("x", shape) * 1]
    linear, norm = nn.Linear(4, 4), nn.BatchNorm(4)
    make = {
        "linear": lambda x, _: nn.Linear(4, 4)(x),
        "tied": lambda x, _: linear(x),
        "conv": lambda x, _: nn.Conv2D(4, 4, 3, padding=1)(x),
        "bare_conv": lambda x, _: nn.Conv2D(4, 4, 1, bias_attr=False)(x),
        "norm": lambda x, _: nn.BatchNorm(4)(x),
        "tied_norm": lambda x, _: norm(x),
        "relu": lambda x, _: F.relu(x),
        "gelu": lambda x, _: F.gelu(x),
        "tanh": lambda x, _: F.tanh(x),
        "halve": lambda x, _: x * paddle.full([1], 0.5),
        "add": paddle.add,
        "overwrite": lambda x, y: paddle.assign(x * 0.5, y),
    }
    for kind, first, second in steps:
        values.append(make[kind](values[~first % -len(values)], values[~second % -len(values)]))
    return values


@settings(max_examples=EXAMPLES)
@given(steps("linear linear tied norm relu gelu tanh add add overwrite"), st.booleans(), st.integers(0, 12))
def test_fusions_keep_a_training_programs_values(steps, twice, fetched):
    main, startup = S.Program(), S.Program()
    with S.program_guard(main, startup), paddle.utils.unique_name.guard():
        values = built([("linear", 0, 0), *steps], [-1, 4])
        losses = [(values[-1] + values[1]).square().mean(), (values[-2] + values[1]).mean()][: 1 + twice]
        for loss in losses:
            paddle.optimizer.Momentum(0.01).minimize(loss)
    fused = main.clone()
    rewrite(fused.global_block(), passes_at(Stage.PROGRAM))
    feed, results = {"x": np.random.default_rng(0).normal(size=(6, 4)).astype("float32")}, []
    # With an observer, the executor merges no updates.
    for program, observers in ((main, (lambda *_: None,)), (main, ()), (fused, ())):
        paddle.seed(1)
        with S.scope_guard(scope := S.Scope()), state.changed(observers=observers):
            S.Executor().run(startup)
            runs = [S.Executor().run(program, feed, [*losses, values[fetched % len(values)]]) for _ in "12"]
        results.append([*runs[1], *(scope.load(p.name).cpu().numpy() for p in main.all_parameters())])
    for expected, *others in zip(*results, strict=True):
        np.testing.assert_allclose(others, [expected] * 2, rtol=1e-3, atol=1e-4)


@settings(max_examples=EXAMPLES)
@given(steps("conv conv bare_conv norm tied_norm relu tanh halve add add overwrite"), st.integers(0, 12))
def test_a_predictors_passes_keep_its_results(tmp_path_factory, steps, fetched):
    main, startup, prefix = S.Program(), S.Program(), str(tmp_path_factory.mktemp("model") / "m")
    with S.program_guard(main, startup), S.scope_guard(scope := S.Scope()):
        values = built(steps, [-1, 4, 3, 3])
        S.Executor().run(startup)
        for name in scope.local_var_names():
            scope.load(name).add_(torch.rand_like(scope.load(name)) / 4)
        fetches = list({x.name: x for x in (values[-1], values[fetched % len(values)])}.values())
        S.save_inference_model(prefix, [main.global_block().var("x")], fetches, S.Executor())
    x, results = np.random.default_rng(0).normal(size=(2, 4, 3, 3)).astype("float32"), []
    for optimize in (False, True):
        config = paddle.inference.Config(f"{prefix}.pdmodel", f"{prefix}.pdiparams")
        config.switch_ir_optim(optimize)
        with state.changed(static=False):
            predictor = paddle.inference.create_predictor(config)
            results.append([y.numpy() for _ in "12" for y in predictor.run([x])])
    np.testing.assert_allclose(*results, rtol=1e-4, atol=1e-4)
