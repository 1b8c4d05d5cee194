"""A program's inputs."""

from collections.abc import Sequence
from typing import Any

from ..._core import unique_name
from ..._core.checks import check_type
from ..._core.dtype import VarType
from ..._graph.variable import Variable
from .. import inputs
from ..reader import PyReader

__all__ = ["create_py_reader_by_data", "data", "double_buffer", "py_reader", "read_file"]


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


def py_reader(
    capacity: int,
    shapes: Sequence[Sequence[int]],
    dtypes: Sequence[Any],
    lod_levels: Sequence[int] | None = None,
    name: str | None = None,
    use_double_buffer: bool = True,
) -> PyReader:
    """A reader that the program takes its inputs from. `read_file` gives their variables."""
    fields = zip(shapes, dtypes, lod_levels or [0] * len(shapes), strict=True)
    variables = [
        data(unique_name.generate("read_file"), shape, False, dtype, level) for shape, dtype, level in fields
    ]
    reader = PyReader(variables, capacity, use_double_buffer)
    reader.iterable = False  # Set late, so that the `read` op waits for `read_file`.
    return reader


def create_py_reader_by_data(
    capacity: int, feed_list: list[Variable], name: str | None = None, use_double_buffer: bool = True
) -> PyReader:
    """`py_reader` for inputs like those of `feed_list`, which can still be fed."""
    check_type(feed_list, "feed_list", list)
    reader = py_reader(capacity, *zip(*((var.shape, var.dtype, var.lod_level) for var in feed_list)))
    for own, var in zip(reader._feed_list, feed_list):
        own.need_check_feed = var.need_check_feed
    return reader


def read_file(reader: PyReader) -> Any:
    """The reader's variables. From here on, each run of the program takes a batch."""
    reader._add_read_op()
    return reader._feed_list[0] if len(reader._feed_list) == 1 else list(reader._feed_list)


def double_buffer(reader: PyReader, place: Any = None, name: str | None = None) -> PyReader:
    """The reader itself, which already reads ahead."""
    return reader
