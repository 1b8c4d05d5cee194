"""Declaring inputs."""

from collections.abc import Sequence
from typing import Any

from .. import static
from .._graph.modes import assume_static
from .._graph.variable import Variable


def data(name: str, shape: Sequence[int | None], dtype: Any = "float32", lod_level: int = 0) -> Variable:
    """An input of the program. This enters static mode, since 1.x programs never do so themselves."""
    assume_static()
    return static.data(name, shape, dtype, lod_level)
