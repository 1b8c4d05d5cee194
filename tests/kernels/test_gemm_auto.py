"""The race behind `auto` and the autotuner, on a CPU and with scripted times."""

import itertools

import pytest
import torch
from torch.utils.checkpoint import checkpoint

from paddle_compat.kernels import auto_gemm, launch_counts, race

CPU = torch.device("cpu")


@pytest.fixture
def script_times(monkeypatch):
    def script_times(*seconds):
        times = itertools.cycle(seconds)
        monkeypatch.setattr(race, "seconds_per_call", lambda *_: next(times))

    return script_times


@pytest.fixture
def layer(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setattr(auto_gemm, "SMALLEST_RACE", 1)
    monkeypatch.setattr(auto_gemm, "_fastest", race.Race())
    torch.manual_seed(0)
    return [torch.randn(shape, requires_grad=True) for shape in [(5, 3), (3, 4), (4,)]]


def winner(contest, key, trials):
    return contest.winner(key, CPU, lambda: "ab", trials.append, lambda *_: False)


@pytest.mark.parametrize(("seconds", "expected"), [((1, 2), "a"), ((2, 1), "b"), ((1, 0.99), "a")])
def test_the_first_entrant_loses_only_by_a_margin(script_times, seconds, expected):
    script_times(*seconds)
    assert winner(race.Race(), "key", []) == expected


def test_races_once_and_forgets_the_least_recently_used(script_times):
    script_times(2, 1)
    contest, raced = race.Race(capacity=2), []
    for key in "xyxzxy":
        trials = []
        winner(contest, key, trials)
        raced.append(bool(trials))
    assert raced == [True, True, False, True, False, True]


def test_deterministic_mode_does_not_race(script_times, monkeypatch):
    script_times(2, 1)
    monkeypatch.setattr(torch, "are_deterministic_algorithms_enabled", lambda: True)
    trials = []
    assert (winner(race.Race(), "key", trials), trials) == ("a", [])


def test_near_sizes_share_a_race_but_layouts_do_not():
    def kind(rows):
        return race.operand_kind(torch.empty(rows, 64))

    assert kind(4097) == kind(4321)
    assert len({kind(4096), kind(4097), kind(5000), race.operand_kind(torch.empty(64, 4096).t())}) == 4


@pytest.mark.parametrize(("seconds", "launches"), [((1, 2), 0), ((2, 1), 1)])
def test_auto_uses_the_winner(script_times, layer, seconds, launches):
    script_times(*seconds)
    x, w, bias = layer
    out = torch.nn.functional.gelu(x @ w + bias)
    dout = torch.ones_like(out)
    expected = [torch.autograd.grad(out.sum(), layer), out, (dout @ w.t(), x.t() @ dout, dout.sum(0))]

    def passes():
        gradients = torch.autograd.grad(auto_gemm.differentiable(*layer, "gelu").sum(), layer)
        with torch.no_grad():
            out, _ = auto_gemm.forward(*layer, "gelu", False)
            return [gradients, out, auto_gemm.backward(dout, x, w, "none", x, True, True, True)]

    passes()
    before = launch_counts()
    torch.testing.assert_close(passes(), expected)
    assert {count - before[name] for name, count in launch_counts().items()} == {2 * launches}
    assert [leaf.grad for leaf in layer] == [None] * 3


def test_a_race_inside_a_checkpoint_is_not_recorded(script_times, layer):
    script_times(2, 1)
    x, w, bias = layer
    out = checkpoint(auto_gemm.differentiable, *layer, "relu", use_reentrant=False)
    expected = torch.autograd.grad((x @ w + bias).relu().sum(), layer)
    torch.testing.assert_close(torch.autograd.grad(out.sum(), layer), expected)


def test_auto_warns_and_uses_torch_when_triton_fails(script_times, layer, monkeypatch):
    def fail(_):
        raise RuntimeError("no C compiler")

    script_times(1)
    monkeypatch.setattr("paddle_compat.kernels.launcher.run", fail)
    x, w, bias = layer
    with pytest.warns(RuntimeWarning, match="no C compiler"):
        out = auto_gemm.differentiable(*layer, "none")
    torch.testing.assert_close(out, x @ w + bias)


def test_auto_warns_and_uses_torch_when_a_faster_kernel_is_wrong(script_times, layer, monkeypatch):
    script_times(2, 1)
    monkeypatch.setattr("paddle_compat.kernels.launcher.run", lambda gemm: gemm.out.fill_(1))
    x, w, bias = (tensor.detach() for tensor in layer)
    with pytest.warns(RuntimeWarning, match="from torch's"):
        out, _ = auto_gemm.forward(x, w, bias, "relu", False)
    torch.testing.assert_close(out, (x @ w + bias).relu())


def test_small_products_and_transforms_do_not_race(layer, monkeypatch):
    x, w, bias = layer
    before = launch_counts()
    torch.func.grad(lambda x: auto_gemm.differentiable(x, w, bias, "gelu").sum())(x)
    monkeypatch.setattr(auto_gemm, "SMALLEST_RACE", 5 * 3 * 4 + 1)
    auto_gemm.differentiable(*layer, "gelu")
    assert launch_counts() == before
