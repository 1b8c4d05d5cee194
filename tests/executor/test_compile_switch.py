"""The compile switch. Inductor takes a minute to build C++, so it runs only with TEST_INDUCTOR=1."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import _torch_private as private
from paddle_compat import nn, static
from paddle_compat._core.state import state

pytestmark = pytest.mark.filterwarnings("error:torch.compile failed")


@pytest.fixture(autouse=True)
def nothing_kept(monkeypatch):
    monkeypatch.setenv("PADDLE_COMPAT_COMPILE_CACHE", "0")


@pytest.fixture
def libraries(monkeypatch, tmp_path, nothing_kept):
    """The paths of the libraries that have been built."""
    built, programs, real = [], {}, private.build_library

    def build(program, path, options):
        built.append(path)
        if os.environ.get("TEST_INDUCTOR"):
            return real(program, path, options)
        programs[Path(path).name] = program.module()
        Path(path).touch()
        return path

    monkeypatch.setenv("PADDLE_COMPAT_COMPILE_CACHE", str(tmp_path))
    monkeypatch.setattr(private, "build_library", build)
    if not os.environ.get("TEST_INDUCTOR"):
        monkeypatch.setattr(private, "load_library", lambda path: lambda xs: programs[Path(path).name](*xs))
    return built


@pytest.fixture
def graphs(monkeypatch):
    """The graphs that torch.compile has built."""
    built, real = [], torch.compile

    def backend(graph, inputs):
        built.append(graph)
        if os.environ.get("TEST_INDUCTOR"):
            return torch._inductor.compile(graph, inputs, {"fallback_random": True})
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    monkeypatch.setattr(
        torch, "compile", lambda f, options, fullgraph=False: real(f, fullgraph=fullgraph, backend=backend)
    )
    return built


def batch(rows):
    return np.random.default_rng(rows).normal(size=(rows, 4)).astype("float32")


def assert_switch_changes_nothing(run):
    results = []
    for compiles in (False, True):
        paddle.seed(3)
        with state.changed(compiles=compiles), paddle.utils.unique_name.guard():
            results.append(run())
    for plain, compiled in zip(*results, strict=True):
        np.testing.assert_allclose(compiled, plain, rtol=1e-5, atol=1e-6)


def trained(network, batches):
    """The losses, and then every persistable value."""
    main, startup, scope = static.Program(), static.Program(), static.Scope()
    with state.changed(static=True), static.program_guard(main, startup), static.scope_guard(scope):
        loss = network(static.data("x", [-1, 4]))
        paddle.optimizer.Momentum(0.1).minimize(loss)
        executor = static.Executor()
        executor.run(startup)
        losses = [executor.run(main, {"x": x}, [loss])[0] for x in batches]
    return [*losses, *(scope.load(name).cpu().numpy() for name in scope.local_var_names())]


def test_a_training_step_is_one_graph_that_draws_and_keeps_statistics_as_before(graphs):
    def network(x):
        return (
            nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1D(3), nn.Dropout(0.3), nn.Tanh())(x).square().mean()
        )

    assert_switch_changes_nothing(lambda: trained(network, [batch(6)] * 3))
    assert len(graphs) == 1


def test_ops_that_read_values_or_have_a_seed_run_between_the_graphs(graphs):
    def network(x):
        hidden = nn.functional.relu(nn.Linear(4, 3)(x))
        _, counts = paddle.unique_consecutive((x[:, 0] > 0).astype("int64"), return_counts=True)
        noise = paddle.uniform([3], seed=5)
        return (hidden * noise).mean() * counts.astype("float32").mean()

    assert_switch_changes_nothing(lambda: trained(network, [batch(6), -batch(6)[::-1].copy()]))
    assert graphs


def test_a_fault_of_the_program_names_its_op(graphs):
    def network(x):
        return nn.Linear(4, 1)(x.reshape([2, 4])).mean()

    with state.changed(compiles=True), pytest.raises(ValueError, match=r"reshape2\(x\)"):
        trained(network, [batch(3)])


@pytest.mark.parametrize("full_graph", [True, None])
def test_to_static_gives_the_same_gradients_for_any_batch_size(graphs, full_graph):
    def run():
        network = nn.Sequential(nn.Linear(4, 3), nn.LogSoftmax())
        traced = paddle.jit.to_static(network, [static.InputSpec([-1, 4])], full_graph=full_graph)
        for rows in (2, 3, 5):
            out = traced(paddle.to_tensor(batch(rows) * 100))
            out.sum().backward()
        return [out.numpy(), *(p.grad.numpy() / 100 for p in network.parameters())]

    assert_switch_changes_nothing(run)
    assert len(graphs) == 2  # The second has a symbolic batch size.


def test_a_predictor(graphs, tmp_path):
    prefix = str(tmp_path / "model")
    paddle.jit.save(nn.Sequential(nn.Linear(4, 3), nn.GELU()), prefix, [static.InputSpec([-1, 4])])
    config = paddle.inference.Config(f"{prefix}.pdmodel", f"{prefix}.pdiparams")
    assert_switch_changes_nothing(
        lambda: [paddle.inference.create_predictor(config).run([batch(2)])[0].numpy()]
    )
    assert len(graphs) == 1


def test_a_compiled_call_sees_a_hook_that_is_added_later(graphs):
    def run():
        network, x = paddle.jit.to_static(nn.Sequential(nn.Tanh(), nn.ReLU())), paddle.ones([2])
        first = network(x)
        network[0].register_forward_post_hook(lambda layer, inputs, output: output * 2)
        return [first.numpy(), network(x).numpy()]

    assert_switch_changes_nothing(run)


def test_without_a_compiler_it_warns_once_and_runs(monkeypatch):
    def broken(*args):
        raise RuntimeError("No working C++ compiler found")

    monkeypatch.setattr(torch, "compile", lambda *args, **options: broken)
    with pytest.warns(UserWarning, match="No working C") as seen:
        assert_switch_changes_nothing(lambda: trained(lambda x: nn.Linear(4, 1)(x).mean(), [batch(2)] * 2))
    assert len(seen) == 1


def test_a_layer_compiles_with_no_graph_break_even_on_first_use_of_its_ops(monkeypatch):
    network = nn.Sequential(
        *(nn.Conv2D(1, 2, 3), nn.BatchNorm2D(2), nn.ReLU(), nn.MaxPool2D(2), nn.Flatten(2)),
        nn.TransformerEncoderLayer(4, 2, 4, dropout=0.0),
    )
    x = paddle.to_tensor(batch(18).reshape(2, 1, 6, 6))
    expected = network(x).numpy()
    for type in list(vars(paddle.ops)):
        monkeypatch.delitem(vars(paddle.ops), type)
    compiled = torch.compile(network, fullgraph=True, backend="eager")
    np.testing.assert_allclose(compiled(x).numpy(), expected, atol=1e-6)


@pytest.mark.cpu
def test_a_stretch_is_built_once_for_equal_programs(libraries, graphs):
    def run(slope):
        def network(x):
            layers = nn.Linear(4, 3), nn.BatchNorm1D(3), nn.Dropout(0.3), nn.LeakyReLU(slope)
            return nn.Sequential(*layers)(x).square().mean()

        assert_switch_changes_nothing(lambda: trained(network, [batch(5)] * 2))
        return len(libraries), len(graphs)

    assert [run(0.1), run(0.1), run(0.2)] == [(1, 0), (1, 0), (2, 0)]


@pytest.mark.cpu
def test_a_damaged_library_is_passed_over_and_built_again(libraries, graphs, tmp_path):
    def run():
        assert_switch_changes_nothing(lambda: trained(lambda x: nn.Linear(4, 2)(x).mean(), [batch(2)]))
        return len(libraries), len(graphs)

    run()
    next(tmp_path.glob("*.json")).write_text("[")
    assert [run(), run()] == [(1, 1), (2, 1)]
