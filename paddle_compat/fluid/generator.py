"""A random stream of its own, apart from the one that `paddle.seed` sets."""

from typing import Any

import torch

from .._core.place import CPUPlace


class Generator(torch.Generator):
    def __new__(cls, place: Any = None) -> "Generator":
        if place is not None and not isinstance(place, CPUPlace):
            raise ValueError(f"A Generator's place must be the CPU, not {place}.")
        return super().__new__(cls)

    def __init__(self, place: Any = None) -> None:
        self.place = CPUPlace()

    def random(self) -> int:
        """The stream's next integer."""
        return int(torch.empty((), dtype=torch.int64).random_(generator=self))
