"""A program's inputs."""

from collections.abc import Sequence
from typing import Any

from ..._core.checks import check_type
from ..._core.dtype import VarType
from ..._graph.variable import Variable
from .. import inputs

__all__ = ["data"]


def data(
    name: str,
    shape: Sequence[int | None],
    append_batch_size: bool = True,
    dtype: Any = "float32",
    lod_level: int = 0,
    type: VarType = VarType.LOD_TENSOR,
    stop_gradient: bool = True,
) -> Variable:
    """An input with a batch axis in front, unless `shape` has an unknown size. Its feeds aren't checked."""
    check_type(shape, "shape", (list, tuple))
    if append_batch_size and all(size is not None and size >= 0 for size in shape):
        shape = [-1, *shape]
    var = inputs.data(name, shape, dtype, lod_level)
    var.type, var.stop_gradient, var.need_check_feed = type, stop_gradient, False
    return var
