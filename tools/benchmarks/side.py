"""One side of a benchmark: a process that builds a work, and runs it when asked. Python 3.7 runs it too.

    python -m benchmarks.side ours|paddle|torch

Each line of input is a request in JSON, and gets one line in reply.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import sys
import time
import traceback
from typing import Any


class Runner:
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.step: Any = None

    def identify(self) -> str:
        """Import the framework, and give its version."""
        if self.kind == "torch":
            return str(importlib.import_module("torch").__version__)
        if self.kind == "ours":
            importlib.import_module("paddle_compat")
        paddle = importlib.import_module("paddle")
        if (paddle.__name__ == "paddle_compat") != (self.kind == "ours"):
            raise RuntimeError(f"`import paddle` gives {paddle.__file__}.")
        return str(paddle.__version__)

    def call(self, function: str, options: dict[str, Any]) -> Any:
        module, name = function.split(".")
        return getattr(importlib.import_module(f"benchmarks.{module}"), name)(**options)

    def build(self, function: str, options: dict[str, Any], steps: int) -> list[float]:
        """Make the work and take its first steps. Gives a sample of their results."""
        from .inputs import sample

        self.step = None
        gc.collect()
        self.step = self.call(function, options)
        return [number for _ in range(steps) for number in sample(self.step())]

    def time(self, count: int, clock: str) -> float:
        """The seconds that a step takes."""
        now, step = getattr(time, clock), self.step
        start = now()
        for _ in range(count):
            step()
        return (now() - start) / count


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Paddle's own printing must not get among the replies.
    runner = Runner(sys.argv[1])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        try:
            reply = {"value": getattr(runner, method)(*arguments)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        replies.write(json.dumps(reply) + "\n")


if __name__ == "__main__":
    main()
