"""Entering dygraph mode, and making its tensors."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ..._core import unique_name
from ..._core.dispatch import with_one_axis
from ..._core.dtype import numpy_dtype
from ..._core.lod import carry_lod
from ..._core.namespace import lazy_names as _lazy_names
from ..._core.place import as_place, on_place
from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from ..._graph.modes import disable_static, enable_static, in_dynamic_mode
from ..._graph.program import Program, program_guard
from ..._graph.scope import LoDTensor
from ...tensor import assign, to_tensor

__all__ = [
    "BackwardStrategy",
    "disable_dygraph",
    "disable_imperative",
    "enable_dygraph",
    "enable_imperative",
    "enabled",
    "guard",
    "to_variable",
]

enable_dygraph = enable_imperative = disable_static
disable_dygraph = disable_imperative = enable_static
enabled = in_dynamic_mode


class BackwardStrategy:
    """An argument of `backward` in 1.x. It only orders the additions of gradients."""

    sort_sum_gradient = False


@contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Dygraph mode on `place`, with fresh names and default programs."""
    with (
        program_guard(Program(), Program()),
        unique_name.guard(),
        state.updated(static=False, training=True),
        on_place(as_place(place), in_all_threads=True),
        torch.enable_grad(),
    ):
        yield


def to_variable(
    value: Any, name: str | None = None, zero_copy: bool | None = None, dtype: Any = None
) -> Tensor:
    """A tensor with the values of an array, a list or a LoDTensor.

    A tensor is returned as it is, except in converted code, where Paddle copies it.
    """
    if state.static and state.convert:
        return assign(value) if isinstance(value, Tensor) else to_tensor(np.asarray(value), dtype)
    if state.static:
        raise AssertionError("to_variable works only in dygraph mode. Use fluid.dygraph.guard.")
    if isinstance(value, Tensor):
        return value
    if isinstance(value, LoDTensor):
        return wrap(carry_lod(value._t, value._value().detach()))
    if not isinstance(value, np.ndarray | list | tuple):
        raise TypeError(f"value must be an array, a list, a tuple or a tensor, not {type(value).__name__}.")
    if zero_copy and not state.level.to_variable_shares_memory:
        warnings.warn("Currently, zero_copy is not supported, and it will be discarded.", stacklevel=2)
    array = np.asarray(value, None if dtype is None else numpy_dtype(dtype))
    may_share = state.level.to_variable_shares_memory and as_place(None).is_cpu_place()
    tensor = Tensor(
        array, zero_copy=may_share and zero_copy is not False and array.flags.c_contiguous, name=name
    )
    if not state.level.zero_dim:
        tensor._t = with_one_axis(tensor._t)
    return tensor


def switch_to_static_graph(func: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function run in static mode."""
    return state.changed(static=True)(func)


def __getattr__(name: str) -> Any:
    return _find(name.rstrip("_") if name == "no_grad_" else name)


_find = _lazy_names(
    __name__,
    {
        "autograd": "grad no_grad",
        "fluid.dygraph.desc_tracing": "_to_static_mode_guard_ program_desc_tracing_guard",
    },
)
