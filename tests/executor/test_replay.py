"""CUDA graphs, on a stand-in that keeps their rule: a replay reads and writes the memory of its capture."""

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import inference, nn
from paddle_compat import static as S
from paddle_compat._core.state import state
from paddle_compat._executor.host_traffic import HostTraffic, tensors_in
from paddle_compat._executor.replay import MOST_GRAPHS, Replayed

pytestmark = pytest.mark.cpu


@pytest.fixture
def replays(monkeypatch):
    done = []

    class StandIn:
        device = "cpu"

        def __init__(self, device):
            pass

        is_capturing = staticmethod(lambda: False)

        def rehearse(self, run):
            return run()

        def capture(self, run):
            results, turns = run(), []  # That stands for the first replay.

            def replay():
                for own, new in zip(tensors_in(results), tensors_in(run()) if turns else ()):
                    own.data.copy_(new)
                turns.append(None)
                done.append(None)

            return results, replay

    monkeypatch.setattr(Replayed, "backend", StandIn)
    return done


def test_training_gives_the_same_losses_and_weights(replays, static):
    def train():
        paddle.seed(0)
        main, startup, executor = S.Program(), S.Program(), S.Executor()
        with S.program_guard(main, startup), S.scope_guard(S.Scope()):
            net = nn.Sequential(
                nn.Conv2D(2, 3, 3), nn.BatchNorm2D(3), nn.Tanh(), nn.Flatten(), nn.Linear(12, 2)
            )
            loss = net(S.data("x", [-1, 2, 4, 4])).square().mean()
            paddle.optimizer.Adam(paddle.optimizer.lr.StepDecay(0.1, 2)).minimize(loss)
            executor.run(startup)
            random, seen = np.random.default_rng(0), []
            for rows in 4, 4, 4, 4, 3, 4, 4:
                seen += executor.run(main, {"x": random.random((rows, 2, 4, 4), "float32")}, [loss])
                main.lr_scheduler.step()
            return seen + [np.array(p.get_value()) for p in net.parameters()]

    expected = train()
    with state.changed(replays=True):
        found = train()
    assert len(replays) >= 4
    for ours, plain in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, plain)


def test_a_result_outlives_the_next_replay_and_a_moved_weight_is_followed(replays):
    function, weight = Replayed(lambda x, w: [x * w]), torch.tensor([2.0])
    results = [function(torch.tensor([float(i)]), weight) for i in range(5)]
    weight.fill_(3)
    results += [function(torch.ones(1), w) for w in (weight, torch.tensor([7.0]))]
    assert [float(x) for (x,) in results] == [0, 2, 4, 6, 8, 3, 7]
    assert (len(replays), float(weight)) == (4, 3)


@pytest.mark.parametrize(
    ("function", "why"),
    [
        (lambda x: x * x.sum().item(), "waits"),
        (lambda x: x[x > 0], "waits"),
        (lambda x: x.add_(1), "in place"),
        (lambda x: x[x.argsort()], ""),
    ],
)
def test_what_cannot_be_replayed_runs_as_it_is(function, why, replays):
    replayed = Replayed(function)
    for i in range(4):
        torch.testing.assert_close(replayed(torch.arange(3.0) - i), function(torch.arange(3.0) - i))
    assert why in replayed.refusal and bool(replays) is (not why)


def test_only_a_few_shapes_are_captured(replays):
    replayed = Replayed(torch.neg)
    for size in range(1, 10):
        assert all(replayed(torch.ones(size)).sum() == -size for _ in range(3))
    assert len(replays) == MOST_GRAPHS


@pytest.mark.filterwarnings("ignore:The model runs on torch")
def test_a_predictor_takes_use_cuda_graph(replays, tmp_path):
    net = nn.Linear(3, 2)
    paddle.jit.save(net, tmp_path / "m", [S.InputSpec([-1, 3])])
    config = inference.Config(tmp_path)
    config.enable_tensorrt_engine(use_cuda_graph=True)
    predictor = inference.create_predictor(config)
    for _ in range(4):
        x = paddle.rand([2, 3])
        np.testing.assert_allclose(predictor.run([x.numpy()])[0], net(x), atol=1e-6)
    assert len(replays) == 2


def test_a_transformers_step_never_waits_and_its_update_is_a_few_calls():
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0)
    optimizer, x = paddle.optimizer.SGD(0.1, layer.parameters()), paddle.rand([2, 3, 8])
    with HostTraffic("cpu") as passes:
        layer(x).mean().backward()
    with HostTraffic("cpu") as update:
        optimizer.step()
    assert passes.waits == [] and passes.calls > 50
    assert update.calls <= 3


def test_cuda_graph_needs_a_real_gpu():
    from paddle.device.cuda.graphs import CUDAGraph, is_cuda_graph_supported

    if not is_cuda_graph_supported():
        with pytest.raises(AssertionError, match="real GPU"):
            CUDAGraph()
