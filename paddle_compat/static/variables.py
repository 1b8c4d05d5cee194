"""Declaring a program's inputs and global variables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import unique_name
from .._core.checks import check_dtype, check_type
from .._core.dtype import BOOL, FLOAT, INT, as_dtype
from .._core.errors import at_user_line
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.program import default_main_program
from .._graph.storage import new_state
from .._graph.variable import Variable

__all__ = ["create_global_var", "data"]


def data(name: str, shape: Sequence[int | None], dtype: Any = None, lod_level: int = 0) -> Variable:
    """An input of the program. None or -1 is a size that each feed may choose."""
    if not state.static:
        raise AssertionError(
            at_user_line("paddle.static.data needs static mode: call paddle.enable_static().")
        )
    check_type(name, "name", (str, bytes))
    check_type(shape, "shape", (list, tuple))
    block = default_main_program().global_block()
    var = block.create_var(
        name=name, shape=shape, dtype=as_dtype(dtype), lod_level=lod_level, stop_gradient=True
    )
    var.is_data = var.need_check_feed = True
    return var


def create_global_var(
    shape: Sequence[int],
    value: float,
    dtype: Any,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Tensor:
    """A variable that the startup program fills with `value`. It keeps its value between runs."""
    check_type(shape, "shape", (list, tuple, np.ndarray))
    for size in shape:
        check_type(size, "Each size in shape", (int, np.integer))
    check_dtype(dtype, "dtype", BOOL | INT | FLOAT)
    return new_state(name, [int(size) for size in shape], dtype, value)


def seed_variable(seed: Any, owner: str) -> Tensor:
    """The variable in which a random op keeps its seed between runs."""
    if isinstance(seed, Tensor):
        return seed
    if not isinstance(seed, int | None):
        raise ValueError(f"seed must be an int or a Tensor, not {seed!r}.")
    first = np.random.randint(-65536, 65536) if seed is None else seed
    return new_state(unique_name.generate(f"{owner}_seed"), [1], "int64", first)
