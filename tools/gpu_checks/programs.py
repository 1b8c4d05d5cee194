"""The switches that change how a program runs must not change what it computes."""

import os
import warnings
from collections.abc import Iterator
from unittest import mock

import numpy as np
import torch

import paddle_compat as paddle
from paddle_compat import nn, static
from paddle_compat._core import unique_name
from paddle_compat._core.state import state
from paddle_compat._executor.replay import Replayed
from paddle_compat.device.cuda.graphs import CUDAGraph

from .machine import Machine, Skipped
from .training import assert_close, on_gpu


def _trained(machine: Machine, **switches: bool) -> list[np.ndarray]:
    """The losses of some steps, one with a smaller batch, and then the weights and statistics."""
    main, startup, random = static.Program(), static.Program(), np.random.default_rng(0)
    with on_gpu(machine), state.changed(static=True, **switches), static.scope_guard(static.Scope()):
        paddle.seed(0)
        with static.program_guard(main, startup), unique_name.guard():
            stem = nn.Conv2D(3, 8, 3, bias_attr=False), nn.BatchNorm2D(8), nn.GELU(), nn.Flatten()
            network = nn.Sequential(*stem, nn.Dropout(0.2), nn.Linear(288, 4))
            loss = network(static.data("x", [-1, 3, 8, 8])).square().mean()
            paddle.optimizer.Momentum(0.01).minimize(loss)
        executor = static.Executor()
        executor.run(startup)
        sizes = [8, 8] if machine.dry_run else [8, 8, 8, 8, 5, 8]
        losses = [executor.run(main, {"x": random.random((n, 3, 8, 8), "float32")}, [loss])[0] for n in sizes]
        return [np.array(losses), *(np.array(p.get_value()) for p in network.parameters())]


def compile_switch(machine: Machine) -> Iterator[str]:
    real = torch.compile
    # Inductor on a CPU would need a C++ compiler, and most of a minute.
    compiler = (lambda f, options, **rest: real(f, backend="aot_eager", **rest)) if machine.dry_run else real
    with mock.patch("torch.compile", compiler), mock.patch.dict(os.environ, PADDLE_COMPAT_COMPILE_CACHE="0"):
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "torch.compile failed")
            found = _trained(machine, compiles=True)
    yield assert_close("--compile", found, _trained(machine), 1e-2)


def cuda_graphs(machine: Machine) -> Iterator[str]:
    if machine.dry_run:
        raise Skipped("a CPU has no CUDA graphs")
    with mock.patch.object(Replayed, "_replay", autospec=True, side_effect=Replayed._replay) as replay:
        found = _trained(machine, replays=True)
    assert replay.called, "nothing was replayed"
    yield assert_close(f"A program, with {replay.call_count} replays", found, _trained(machine), 1e-3)
    x, graph = paddle.ones([4]), CUDAGraph()
    graph.capture_begin()
    y = x * 2 + x
    graph.capture_end()
    x.set_value(np.arange(4, dtype="float32"))
    graph.replay()
    yield assert_close("CUDAGraph", [y.numpy()], [np.arange(4.0) * 3], 0)
