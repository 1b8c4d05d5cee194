"""Where the ops that change a gradient or update a parameter go, in either mode."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from .._core.dtype import VarType
from .._core.state import state
from .._core.tensor import Tensor
from .program import default_main_program, program_guard
from .storage import write_to

_NOTHING = nullcontext()


def updating(*param_and_grad: Tensor | None) -> AbstractContextManager[None]:
    """In a program, new ops belong to the update of this parameter, or without one to the whole update."""
    return _in_program(list(param_and_grad)) if state.static else _NOTHING


@contextmanager
def _in_program(param_and_grad: list[Any]) -> Iterator[None]:
    grad = param_and_grad[-1] if param_and_grad else None
    program = grad.block.program if grad is not None and grad._is_variable else default_main_program()
    with program_guard(program), program._optimized_guard(param_and_grad):
        yield


def in_place_of(grad: Tensor, value: Tensor) -> Tensor:
    """A gradient's new value. A program keeps it under the same name, and dygraph leaves `.grad` as it is."""
    if state.static and grad.type is VarType.LOD_TENSOR and grad.dtype is value.dtype:
        return write_to(grad, value)
    return value
