"""Single small ops, in Paddle's API."""

from collections.abc import Callable
from typing import Any

import paddle

from .inputs import noise


def small_op(op: str) -> Callable[[], Any]:
    paddle.disable_static()
    x, y = paddle.to_tensor(noise(16, 16)), paddle.to_tensor(noise(16, 16, seed=1))
    return {
        "plus": lambda: x + y,
        "add": lambda: paddle.add(x, y),
        "matmul": lambda: paddle.matmul(x, y),
        "reshape": lambda: x.reshape([8, 32]),
        "slice": lambda: x[2:10],
    }[op]
