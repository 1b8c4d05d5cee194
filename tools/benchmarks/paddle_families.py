"""Custom ops, quantization, sparse tensors, audio and parameter servers, in Paddle's API."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import paddle

from .inputs import noise
from .paddle_areas import NAMES
from .paddle_training import seed_weights

Step = Callable[[], Any]
_HERE = Path(__file__).parent


@cache
def _square() -> Any:
    """Paddle can load a library only once."""
    from paddle.utils.cpp_extension import load

    return load(f"square_{paddle.__name__}", [str(_HERE / "square.cc")]).benchmark_square


def custom_op(size: int) -> Step:
    square = _square()
    x = paddle.to_tensor(noise(size), stop_gradient=False)
    return lambda: paddle.grad(square(x), x)


def quantized_step(code: str, shape: list[int]) -> Step:
    """Rounding magnifies last bits, so only the result's shape is compared."""
    network, x = eval(code, dict(NAMES)), paddle.to_tensor(noise(*shape))
    seed_weights(network)
    paddle.quantization.ImperativeQuantAware(weight_quantize_type="channel_wise_abs_max").quantize(network)

    def step() -> Any:
        out = network(x)
        out.square().mean().backward()
        return out.shape

    return step


def calibration(code: str, shape: list[int]) -> Step:
    """One batch's histograms."""
    network, x = eval(code, dict(NAMES)), paddle.to_tensor(noise(*shape))
    seed_weights(network)
    network.eval()
    watched = paddle.quantization.ImperativePTQ().quantize(network)
    return lambda: watched(x)


def sparse_layer(kind: str, grid: list[int], points: int) -> Step:
    """The points lie in runs, so that they have neighbours."""
    starts = np.random.default_rng(0).integers(0, np.prod(grid) - 4, points // 4)
    cells = np.stack(np.unravel_index(np.unique(starts[:, None] + np.arange(4)), [1, *grid])).astype("int32")
    layer = getattr(paddle.sparse.nn, kind)(16, 32, 3, stride=1 if kind.startswith("Subm") else 2, padding=1)
    seed_weights(layer)
    indices, values = paddle.to_tensor(cells), paddle.to_tensor(noise(cells.shape[1], 16))

    def step() -> Any:
        loss = (
            layer(paddle.sparse.sparse_coo_tensor(indices, values, [1, *grid, 16], stop_gradient=False))
            .values()
            .square()
            .mean()
        )
        loss.backward()
        return loss

    return step


def sparse_sum(side: int, count: int) -> Step:
    def matrix(seed: int) -> Any:
        cells = np.unique(np.random.default_rng(seed).integers(0, side * side, count))
        return paddle.sparse.sparse_coo_tensor(
            np.stack(np.divmod(cells, side)), noise(len(cells)), [side, side]
        )

    x, y = matrix(0), matrix(1)
    return lambda: paddle.sparse.add(x, y).values().sum()


def audio_features(kind: str, shape: list[int]) -> Step:
    layer, sound = getattr(paddle.audio.features, kind)(16000), paddle.to_tensor(noise(*shape))
    return lambda: layer(sound)


def server_job(rows: int, batch: int, steps: int) -> Step:
    """A whole job of one server and two workers, on loopback."""

    def step() -> Any:
        with ExitStack() as stack:
            listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            ports = [listener.getsockname()[1] for listener in listeners]
        server, *workers = (f"127.0.0.1:{port}" for port in ports)
        with tempfile.TemporaryDirectory() as folder:
            shared = os.environ | {
                "PADDLE_PSERVERS_IP_PORT_LIST": server,
                "PADDLE_TRAINER_ENDPOINTS": ",".join(workers),
                "POD_IP": "127.0.0.1",
                "PADDLE_TRAINERS_NUM": "2",
            }
            roles = [{"TRAINING_ROLE": "PSERVER", "PADDLE_PORT": str(ports[0])}]
            roles += [
                {"TRAINING_ROLE": "TRAINER", "PADDLE_TRAINER_ID": str(i), "PADDLE_PORT": str(ports[i + 1])}
                for i in range(2)
            ]
            command = [
                sys.executable,
                str(_HERE / "server_job.py"),
                paddle.__name__,
                *map(str, (rows, batch, steps)),
            ]
            processes = [subprocess.Popen(command, env=shared | role, cwd=folder) for role in roles]
            try:
                for process in processes[1:]:  # Paddle's server runs until its launcher ends it.
                    if status := process.wait(600):
                        raise RuntimeError(f"A process of the job ended with status {status}.")
            finally:
                for process in processes:
                    process.kill()
                    process.wait()
        return 0

    return step
