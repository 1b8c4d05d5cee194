"""The works of `areas`, from their lines of Paddle source."""

import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import paddle
from paddle import nn, optimizer, vision

from .inputs import noise
from .paddle_training import seed_weights

Step = Callable[[], Any]
NAMES = {"paddle": paddle, "nn": nn, "F": nn.functional, "models": vision.models, "ops": vision.ops}


def call(code: str, size: int) -> Step:
    corners = (noise(size, 2) + 1) * 120
    arrays = {
        "x": noise(size, size),
        "y": noise(size, size, seed=1),
        "ids": np.random.default_rng(0).permutation(size),
        "image": noise(1, 16, size // 4, size // 4),
        "boxes": np.concatenate([corners, corners + 70 + noise(size, 2, seed=2) * 60], 1),
        "counts": np.array([size], "int32"),
        "sides": np.array([[2 * size, 2 * size]], "int32"),
    }
    return eval(f"lambda: {code}", NAMES | {name: paddle.to_tensor(x) for name, x in arrays.items()})


def update(code: str) -> Step:
    network = nn.Sequential(*[nn.Linear(48, 48) for _ in range(60)])
    seed_weights(network)
    parameters = network.parameters()
    made = eval(f"optimizer.{code}", NAMES | {"optimizer": optimizer, "given": {"parameters": parameters}})
    paddle.add_n([(parameter + 0.1).square().sum() for parameter in parameters]).backward()

    def step() -> Any:
        made.step()
        return parameters[0]

    return step


def gradients(code: str, shape: list[int]) -> Step:
    network, x = eval(code, dict(NAMES)), paddle.to_tensor(noise(*shape), stop_gradient=False)
    seed_weights(network)

    def step() -> Any:
        out = network(x)
        loss = (out[0] if isinstance(out, tuple) else out).square().mean()
        loss.backward()
        return loss, x.grad

    return step


def script(code: str) -> Step:
    command = [sys.executable, "-c", f"import numpy, {paddle.__name__} as paddle\n{code}"]
    return lambda: subprocess.run(command, check=True, capture_output=True).returncode
