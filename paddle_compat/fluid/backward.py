"""Differentiating programs, under the names of Paddle 1.x."""

from typing import Any

from .._core.namespace import lazy_names as _lazy_names
from .._graph.backward import append_backward, gradients
from .._graph.operator import as_list
from .._graph.program import Program
from .._graph.variable import GRAD, grad_var_name

__all__ = ["append_backward", "calc_gradient", "gradients"]

_append_grad_suffix_, _as_list = grad_var_name, as_list


def _strip_grad_suffix_(name: str) -> str:
    """The variable whose gradient has this name."""
    return name.partition(GRAD)[0].rpartition("grad/")[2]


def _get_stop_gradients_(program: Program) -> dict[int, set[str]]:
    """For each block, the gradients that aren't wanted."""
    return {
        block.idx: {grad_var_name(name) for name, var in block.vars.items() if var.stop_gradient}
        for block in program.blocks
    }


def calc_gradient(targets: Any, inputs: Any, target_gradients: Any = None, no_grad_set: Any = None) -> Any:
    """`gradients`, but a single result is not in a list."""
    found = gradients(targets, inputs, target_gradients, no_grad_set)
    return found[0] if len(found) == 1 else found


__getattr__ = _lazy_names(__name__)
