"""The ops of `paddle_ops`, written for torch."""

from collections.abc import Callable
from typing import Any

import torch

from .inputs import noise


def small_op(op: str) -> Callable[[], Any]:
    x, y = torch.tensor(noise(16, 16)), torch.tensor(noise(16, 16, seed=1))
    return {
        "plus": lambda: x + y,
        "add": lambda: torch.add(x, y),
        "matmul": lambda: torch.matmul(x, y),
        "reshape": lambda: x.reshape([8, 32]),
        "slice": lambda: x[2:10],
    }[op]
