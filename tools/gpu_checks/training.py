"""Paddle programs on the device: mixed precision in dygraph, and the fusion pass on a static program."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import amp, kernels, nn, static
from paddle_compat._core import unique_name
from paddle_compat._core.place import set_virtual_gpus
from paddle_compat._core.state import state
from paddle_compat.distributed.passes import new_pass

from .machine import Machine, fp32_precision, kernel_path

#: The error allowed in a gradient, as a share of its norm: a few roundings of each type.
TOLERANCE = {"float32": 1e-5, "float16": 5e-3, "bfloat16": 4e-2}


@contextmanager
def on_gpu(machine: Machine) -> Iterator[None]:
    before = state.virtual_gpus
    set_virtual_gpus(int(machine.dry_run))
    try:
        with fp32_precision("ieee"):
            yield
    finally:
        set_virtual_gpus(before)


def _network(width: int) -> Any:
    paddle.seed(0)
    return nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))


def _batch(machine: Machine) -> np.ndarray:
    return (
        np.random.RandomState(0).randn(*((2, 5, 8) if machine.dry_run else (16, 128, 768))).astype("float32")
    )


def assert_close(label: str, got: list[Any], want: list[Any], tolerance: float) -> str:
    error = max(float(np.linalg.norm(a - b) / np.linalg.norm(b)) for a, b in zip(got, want, strict=True))
    assert error <= tolerance, f"{label}: error {error:.1e} is over {tolerance:.0e}"
    return f"{label}: error {error:.1e}"


def mixed_precision(machine: Machine) -> Iterator[str]:
    """One SGD step under each AMP level and type moves the weights as a float32 step does."""

    def step(level: str, dtype: str) -> list[np.ndarray]:
        x = paddle.to_tensor(_batch(machine))
        net = _network(x.shape[-1])
        before = [p.numpy() for p in net.parameters()]
        optimizer = paddle.optimizer.SGD(1000.0, parameters=net.parameters())
        if level == "O2":
            net, optimizer = amp.decorate(net, optimizer, level, dtype, master_grad=True)
        scaler = amp.GradScaler(enable=level != "O0" and dtype == "float16", init_loss_scaling=1024.0)
        with amp.auto_cast(level != "O0", level=level, dtype=dtype):
            out = net(x)
        assert out.place.is_gpu_place() and (level != "O2" or out.dtype == getattr(paddle, dtype))
        scaler.scale((out.astype("float32") + 1).square().mean()).backward()
        scaler.step(optimizer)
        scaler.update()
        return [p.astype("float32").numpy() - old for p, old in zip(net.parameters(), before)]

    with on_gpu(machine):
        want = step("O0", "float16")
        for level in ("O1", "O2"):
            for dtype in ("float16", "bfloat16"):
                yield assert_close(f"{level} {dtype}", step(level, dtype), want, TOLERANCE[dtype])


def fused_pass(machine: Machine) -> Iterator[str]:
    """A fused program launches the Triton kernels, and gives the unfused one's loss and gradients."""
    feed = {"x": _batch(machine)}
    for dtype in ("float32", "float16"):
        main, startup = static.Program(), static.Program()
        with on_gpu(machine), state.changed(static=True), static.scope_guard(static.Scope()):
            with static.program_guard(main, startup), unique_name.guard():
                x = static.data("x", [None, *feed["x"].shape[1:]])
                loss = (_network(x.shape[-1])(x) + 1).square().mean()
                optimizer: Any = paddle.optimizer.SGD(0.0)
                if dtype == "float16":
                    lists = static.amp.AutoMixedPrecisionLists({"gelu"})
                    optimizer = static.amp.decorate(optimizer, lists, init_loss_scaling=1024.0)
                fetches = [loss, *(f"{p.name}@GRAD" for p, _ in optimizer.minimize(loss)[1])]
            executor, fused = static.Executor(), main.clone()
            new_pass("fuse_gemm_epilogue").apply([fused], [startup])
            executor.run(startup)
            want, before = executor.run(main, feed, fetches), kernels.launch_counts()
            with kernel_path("triton"):
                got = executor.run(fused, feed, fetches)
        idle = [name for name, count in kernels.launch_counts().items() if count == before[name]]
        assert not idle, f"no launch of {idle}"
        yield assert_close(dtype, got, want, TOLERANCE[dtype])
