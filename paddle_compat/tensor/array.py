"""Tensor arrays: lists in dygraph mode, and variables of a length that may change in static mode."""

from collections.abc import Sequence
from typing import Any, TypeGuard

from .._core import unique_name
from .._core.checks import check_dtype, check_type
from .._core.dtype import INT32_64, VarType
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.program import default_main_program
from .._graph.storage import write_to
from .._graph.variable import Variable
from .._ops import ops

__all__ = ["array_length", "array_read", "array_write", "create_array"]


def is_array(value: object) -> TypeGuard[Variable]:
    return isinstance(value, Tensor) and value.type is VarType.LOD_TENSOR_ARRAY


def _check_array(array: Any) -> None:
    if not (is_array(array) or (isinstance(array, list) and not state.static)):
        raise TypeError(f"array must be a tensor array, not {type(array).__name__}.")


def _index(i: Any) -> Tensor:
    if isinstance(i, int):
        return ops.fill_constant(shape=[1], value=i, dtype=VarType.INT64)
    check_type(i, "i", Tensor)
    check_dtype(i.dtype, "i", INT32_64)
    return i


def create_array(dtype: Any, initialized_list: Sequence[Tensor] | None = None) -> Any:
    check_type(initialized_list, "initialized_list", (list, tuple, type(None)))
    array: Any = []
    if state.static:
        block = default_main_program().current_block()
        array = Variable(block, VarType.LOD_TENSOR_ARRAY, unique_name.generate("array"), dtype=dtype)
    for item in initialized_list or ():
        check_type(item, "Each item of initialized_list", Tensor)
        array.append(item)
    return array


def array_length(array: Any) -> Any:
    _check_array(array)
    return len(array) if isinstance(array, list) else ops.lod_array_length(array)


def array_read(array: Any, i: Any) -> Tensor:
    _check_array(array)
    return array[int(i)] if isinstance(array, list) else ops.read_from_array(array, _index(i))


def with_item(array: Tensor, i: Any, x: Tensor) -> Tensor:
    """A static array like `array`, with `x` at index `i`."""
    return ops.write_to_array(x, _index(i), array)


def array_write(x: Tensor, i: Any, array: Any = None) -> Any:
    """Put `x` at index `i` of `array`, or of a new array, and return the array."""
    check_type(x, "x", Tensor)
    array = create_array(x.dtype) if array is None else array
    _check_array(array)
    if isinstance(array, list):
        if int(i) > len(array):
            raise IndexError(f"The index {int(i)} is past the end of an array of {len(array)}.")
        array[int(i) : int(i) + 1] = [x]
        return array
    result = with_item(array, i, x)
    array._set_meta(result._meta)
    return write_to(array, result)


def _append(array: Variable, x: Tensor) -> None:
    array_write(x, array_length(array), array)


def _pop(array: Variable, index: Any = -1) -> Tensor:
    _check_array(array)
    rest, item = ops.pop_from_array(array, _index(index))
    write_to(array, rest)
    return item


Variable.append, Variable.pop = _append, _pop  # type: ignore[attr-defined]
