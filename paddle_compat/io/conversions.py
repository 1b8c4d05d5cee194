"""The steps of `paddle.load`, which toolkits call on checkpoints that they unpickle themselves."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import from_numpy
from .._core.checks import check_type
from .._core.state import state
from .checkpoints import _holder, _is_named_array, _replaced

_transformed_from_varbase = _is_named_array


def _transformed_from_lodtensor(obj: object) -> bool:
    return isinstance(obj, np.ndarray)


def _to_LodTensor(ndarray: NDArray[Any]) -> Any:
    check_type(ndarray, "ndarray", np.ndarray)
    with state.changed(static=True):
        return _holder(from_numpy(ndarray))


def _ndarray_to_tensor(obj: NDArray[Any], return_numpy: bool) -> Any:
    return obj if return_numpy else _holder(from_numpy(obj))


def _tuple_to_tensor(obj: tuple[str, NDArray[Any]], return_numpy: bool) -> Any:
    return obj[1] if return_numpy else _holder(from_numpy(obj[1]), obj[0])


def _parse_every_object(
    obj: Any, condition_func: Callable[[Any], bool], convert_func: Callable[[Any], Any]
) -> Any:
    """Converts each matching item of nested containers. A dict or a list is changed in place."""
    if condition_func(obj) or not isinstance(obj, dict | list):
        return _replaced(obj, condition_func, convert_func)
    for key in list(obj) if isinstance(obj, dict) else range(len(obj)):
        obj[key] = _parse_every_object(obj[key], condition_func, convert_func)
    return obj
