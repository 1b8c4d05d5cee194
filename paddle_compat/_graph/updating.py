"""Where the ops that change a gradient or update a parameter go, in either mode."""

from contextlib import AbstractContextManager, nullcontext

from .._core.dtype import VarType
from .._core.state import state
from .._core.tensor import Tensor
from .program import default_main_program
from .storage import write_to

_NOTHING = nullcontext()


def updating(*param_and_grad: Tensor | None) -> AbstractContextManager[None]:
    """In a program, new ops belong to the update of this parameter, or without one to the whole update."""
    return default_main_program()._optimized_guard(list(param_and_grad)) if state.static else _NOTHING


def in_place_of(grad: Tensor, value: Tensor) -> Tensor:
    """A gradient's new value. A program keeps it under the same name, and dygraph leaves `.grad` as it is."""
    if state.static and grad.type is VarType.LOD_TENSOR and grad.dtype is value.dtype:
        return write_to(grad, value)
    return value
