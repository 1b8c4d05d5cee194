"""How time grows with a program's size, and memory with the number of steps."""

import gc
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import paddle
from paddle import nn

from .inputs import noise
from .memory import resident


def _deep_program(ops: int) -> None:
    """A layer is three ops, their three grad ops and two updates."""
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        x = paddle.static.data("x", [-1, 4])
        for _ in range(ops // 8):
            x = nn.functional.relu(nn.Linear(4, 4)(x))
        loss = x.mean()
        paddle.optimizer.SGD(0.01).minimize(loss)
        paddle.distributed.passes.new_pass("fuse_gemm_epilogue").apply([main], [startup])
        executor = paddle.static.Executor()
        executor.run(startup)
        executor.run(main, {"x": noise(2, 4)}, [loss])


def program_size(clock: str) -> float:
    """The time for 20,000 ops over that for 2,000."""
    paddle.enable_static()
    now = getattr(time, clock)

    def timed(ops: int) -> float:
        gc.collect()
        start = now()
        _deep_program(ops)
        return now() - start

    timed(80)
    small, large = [timed(2_000)], []
    for _ in range(3):
        large.append(timed(20_000))
        small += [timed(2_000), timed(2_000)]
    return median(large) / median(small)


def _dygraph_step(network: Any) -> Callable[[Any], Any]:
    optimizer = paddle.optimizer.Adam(parameters=network.parameters())

    def step(x: Any) -> None:
        network(paddle.to_tensor(x)).mean().backward()
        optimizer.step()
        optimizer.clear_grad()

    return step


def _static_step(network: Any) -> Callable[[Any], Any]:
    loss = network(paddle.static.data("x", [-1, -1, 4])).mean()
    paddle.optimizer.Adam().minimize(loss)
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    return lambda x: executor.run(feed={"x": x}, fetch_list=[loss])


def many_steps(mode: str) -> float:
    """The megabytes that 10,000 steps add after the first 500. No two steps have the same shape."""
    paddle.enable_static() if mode == "static" else paddle.disable_static()
    network = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    if mode == "to_static":
        network = paddle.jit.to_static(network, [paddle.static.InputSpec([-1, -1, 4])], full_graph=True)
    step = (_static_step if mode == "static" else _dygraph_step)(network)
    data, before = noise(105, 100, 4), 0
    for i in range(10_500):
        if i == 500:
            gc.collect()
            before = resident()
        step(data[: 105 - i // 100, : 100 - i % 100])
    gc.collect()
    return (resident() - before) / 2**20
