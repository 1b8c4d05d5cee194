"""What the watchers observe, and the tape that records it on the real Paddle."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

#: A step's phases. Together with the step and a position, they order what is observed.
UPDATE, FORWARD, BACKWARD = range(3)
#: The script is stopped once its record takes this many bytes.
LIMIT = 8 << 30
INDEX = "index.json"


class Stop(BaseException):
    """Ends the script, when enough of it has been seen."""


class Call:
    """One call to a layer."""

    def __init__(self, key: str, layer: str, kind: str, parent: Call | None, line: Any, made_at: Any) -> None:
        self.key, self.layer, self.kind, self.parent = key, layer, kind, parent
        #: As (file, number): the user's line that led to the call, and the one that made the layer.
        self.line, self.made_at = line, made_at
        #: Positions in the forward pass.
        self.entered = self.left = 0

    def described(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("key", "layer", "kind", "line", "made_at")}


class Spot(NamedTuple):
    """A value to compare."""

    call: Call
    #: "input", "output", "parameter", "buffer" or "loss".
    role: str
    #: Which of the call's values of that role.
    label: str
    is_gradient: bool
    step: int
    phase: int
    #: Tells apart the runs of a static program.
    run: int = 0

    @property
    def key(self) -> str:
        return f"{self.step} {self.run} {self.call.key} {self.role} {self.label} {self.is_gradient:d}"


class Tape:
    """Methods that return an array return the real Paddle's value, which the caller then takes in its place."""

    def __init__(self, folder: str, steps: int, last_step: int) -> None:
        #: Layers are compared before step `steps`, and the script is stopped at `last_step`.
        self.folder, self.steps, self.last_step = folder, steps, last_step
        self.losses: list[float] = []
        #: How many times the script has called a model or run a program.
        self.rounds = 0
        self.counts: Counter[str] = Counter()
        self.ticks = 0

    @property
    def step(self) -> int:
        return len(self.losses)

    @property
    def in_detail(self) -> bool:
        return self.step < self.steps

    def numbered(self, name: str) -> str:
        self.counts[name] += 1
        return f"{name}#{self.counts[name]}"

    def tick(self) -> int:
        self.ticks += 1
        return self.ticks

    def start_round(self) -> None:
        if self.step >= self.last_step or self.is_full():
            raise Stop
        self.rounds += 1

    def end_step(self, loss: Any) -> None:
        self.losses.append(float(np.mean(np.real(loss))))
        if self.step >= self.last_step:
            raise Stop

    def is_full(self) -> bool:
        raise NotImplementedError

    def share(self, key: str, value: Any) -> Any:
        """A value that both sides are to start from: a weight, a batch or a random draw."""
        raise NotImplementedError

    def see(self, spot: Spot, value: Any, rounding: float = 0.0) -> Any:
        """None is a gradient that never came. `rounding` is the relative precision of a 16-bit type."""
        raise NotImplementedError

    def see_call(self, call: Call) -> None:
        """The script's own code has called a layer."""
        raise NotImplementedError

    def overwrite(self, tensor: Any, value: Any) -> None:
        raise NotImplementedError

    def result(self) -> dict[str, Any]:
        raise NotImplementedError


class Recording(Tape):
    def __init__(self, folder: str, steps: int, last_step: int) -> None:
        super().__init__(folder, steps, last_step)
        self.files: dict[str, str | None] = {}
        self.calls: dict[str, Any] = {}
        self.size = 0

    def is_full(self) -> bool:
        return self.size > LIMIT

    def share(self, key: str, value: Any) -> None:
        if value is None:
            self.files[key] = None
        elif value.dtype != object and not self.is_full():
            # One layer's output is the next one's input, so files are named by their content.
            digest = hashlib.sha1(f"{value.dtype}{value.shape}".encode() + value.tobytes()).hexdigest()
            name = self.files[key] = f"{digest}.npy"
            if not os.path.exists(os.path.join(self.folder, name)):
                np.save(os.path.join(self.folder, name), value)
                self.size += value.nbytes + 4096
            self.size += 1024  # For the key, so that an endless loop over the same values ends too.

    def see(self, spot: Spot, value: Any, rounding: float = 0.0) -> None:
        self.share(spot.key, value)

    def see_call(self, call: Call) -> None:
        self.calls[call.key] = [call.described(), call.parent and call.parent.described(), self.step]

    def result(self) -> dict[str, Any]:
        return {"files": self.files, "calls": self.calls, "rounds": self.rounds, "is_full": self.is_full()}


def read_index(folder: str) -> dict[str, Any]:
    with open(os.path.join(folder, INDEX), encoding="utf-8") as file:
        return json.load(file)
