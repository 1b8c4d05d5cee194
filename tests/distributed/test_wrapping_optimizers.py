import weakref

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat import static as S
from paddle_compat.distributed import fleet
from paddle_compat.fluid import optimizer as fluid
from sample_table import wave

pytestmark = pytest.mark.usefixtures("static")
X = wave(8, 4).astype("float32")


def train(minimize, batches):
    """The final weights of a small network, and its program."""
    main, startup = S.Program(), S.Program()
    with S.program_guard(main, startup), S.scope_guard(S.Scope()), paddle.utils.unique_name.guard():
        paddle.seed(0)
        hidden = [S.data("x", [None, 4])]
        for _ in range(3):
            hidden.append(paddle.tanh(nn.LayerNorm(4)(nn.Linear(4, 4)(hidden[-1]))) + hidden[-1].sin())
        minimize(hidden[-1].square().mean(), hidden[1:3])
        S.Executor().run(startup)
        for batch in batches:
            S.Executor().run(main, {"x": batch})
        values = [S.global_scope().find_var(p.name).get_tensor() for p in main.all_parameters()]
        return np.concatenate([np.array(value).ravel() for value in values]), main


def plain(loss, _):
    paddle.optimizer.Adam(0.01).minimize(loss)


def recomputing(inner, loss, checkpoints):
    optimizer = fluid.RecomputeOptimizer(inner)
    optimizer._set_checkpoints(checkpoints)
    optimizer.minimize(loss)


def test_recompute_gives_the_same_weights():
    got, program = train(lambda *given: recomputing(paddle.optimizer.Adam(0.01), *given), [X] * 3)
    np.testing.assert_array_equal(got, train(plain, [X] * 3)[0])
    ops = program.global_block().ops
    assert [op.type for op in ops].count("tanh") == 5
    repeated = {op.id for op in ops if op.type == "tanh" and op._is_backward_op()}
    assert len([op for op in ops if op.forward_id in repeated]) == 2


@pytest.mark.parametrize("draw", [nn.functional.dropout, nn.functional.rrelu])
def test_recomputed_random_ops_keep_their_draws(draw):
    weight = paddle.create_parameter([200], "float32", default_initializer=nn.initializer.Constant(-1.0))
    out = draw(weight * 1) * 3
    ((_, grad),) = S.append_backward(out.sum(), checkpoints=[out])
    S.Executor().run(S.default_startup_program())
    runs = [S.Executor().run(fetch_list=[out, grad]) for _ in range(2)]
    for got, slope in runs:
        np.testing.assert_allclose(slope, -got, rtol=1e-6)
    assert not np.array_equal(runs[0][0], runs[1][0])


def test_merged_gradients_are_those_of_the_whole_batch():
    def merging(loss, _):
        paddle.incubate.optimizer.GradientMergeOptimizer(paddle.optimizer.Adam(0.01), 2).minimize(loss)

    np.testing.assert_allclose(
        train(merging, [X[:4], X[4:]] * 2 + [X])[0], train(plain, [X] * 2)[0], atol=1e-5
    )


def test_a_pipeline_of_one_stage_accumulates():
    got, _ = train(
        lambda loss, _: fluid.PipelineOptimizer(paddle.optimizer.Adam(0.01), 2).minimize(loss), [X] * 2
    )
    np.testing.assert_allclose(got, train(plain, [X] * 2)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("lamb", lambda: paddle.optimizer.Adam(0.01, epsilon=1e-6), lambda: paddle.optimizer.Lamb(0.01)),
        ("lars", lambda: paddle.optimizer.Momentum(0.5, 0.8), lambda: fluid.LarsMomentumOptimizer(0.5, 0.8)),
    ],
)
def test_strategies_that_replace_the_optimizer(name, given, meant):
    strategy = fleet.DistributedStrategy()
    setattr(strategy, name, True)
    fleet.init(is_collective=True)
    got, _ = train(lambda loss, _: fleet.distributed_optimizer(given(), strategy).minimize(loss), [X] * 2)
    np.testing.assert_allclose(got, train(lambda loss, _: meant().minimize(loss), [X] * 2)[0], atol=1e-7)


def test_a_strategy_survives_its_text_form(tmp_path):
    saved, loaded = fleet.DistributedStrategy(), fleet.DistributedStrategy()
    saved.recompute, saved.recompute_configs = True, {"checkpoints": ["a: {", "b"]}
    saved.build_strategy.fuse_gemm_epilogue = True
    saved.save_to_prototxt(tmp_path / "strategy")
    loaded.load_from_prototxt(tmp_path / "strategy")
    assert (repr(loaded), loaded.build_strategy.fuse_gemm_epilogue) == (repr(saved), True)
    assert loaded.recompute_configs["checkpoints"] == ["a: {", "b"]


def test_topology():
    grid = fleet.CommunicateTopology(["data", "model"], [2, 3])
    assert grid.get_comm_list("data") == [[0, 3], [1, 4], [2, 5]]
    assert (grid.get_rank(data=1, model=0), grid.get_axis_list("model", 2)) == (3, [2, 5])


class PeakMemory(TorchDispatchMode):
    """The most bytes that the results of torch's ops held at once."""

    def __init__(self):
        super().__init__()
        self.alive, self.peak = weakref.WeakSet(), 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        out = func(*args, **(kwargs or {}))
        if isinstance(out, torch.Tensor):
            self.alive.add(out.untyped_storage())
            self.peak = max(self.peak, sum(storage.nbytes() for storage in self.alive))
        return out


def test_recompute_holds_fewer_activations():
    def peak(every):
        with S.program_guard(S.Program(), S.Program()):
            hidden = [S.data("x", [None, 4])]
            for _ in range(16):
                hidden.append(paddle.tanh(nn.Linear(4, 4)(hidden[-1])))
            S.append_backward(hidden[-1].mean(), checkpoints=hidden[every::every] if every else None)
            S.Executor().run(S.default_startup_program())
            with PeakMemory() as memory:
                S.Executor().run(feed={"x": np.ones((1000, 4), "float32")})
        return memory.peak

    assert peak(4) < 0.6 * peak(0)
