"""Reading and setting the values that a scope holds for a program's variables."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.checks import check_choice, check_type
from .._core.dtype import VarType
from .._core.parameter import Trainable
from .._core.tensor import Tensor
from .operator import OpRole
from .program import Program
from .scope import LoDTensor, Scope, global_scope
from .variable import Variable

_NO_VALUE = (VarType.FEED_MINIBATCH, VarType.FETCH_LIST, VarType.READER, VarType.RAW)
_OPTIMIZING = OpRole.Optimize | OpRole.LRSched
#: The key under which a saved dygraph state dict maps its keys to the parameters' names.
_NAME_TABLE = "StructuredToParameterName@@"


def get_value(var: Variable, scope: Scope | None = None) -> LoDTensor:
    """The holder of the variable's value."""
    check_type(scope, "scope", (Scope, type(None)))
    if var.name in var.block.program._captured:
        return LoDTensor(var.block.program._captured[var.name]._t.detach())
    found = (scope or global_scope()).find_var(var.name)
    if found is None:
        raise ValueError(f"{var.name!r} is not in the scope. Run the startup program first.")
    return found.get_tensor()


def set_value(var: Variable, value: Any, scope: Scope | None = None) -> None:
    """Replace the variable's value with another of the same shape."""
    check_type(value, "value", (np.ndarray, LoDTensor, Tensor))
    holder, array = get_value(var, scope), np.array(value)
    if holder.shape() != list(array.shape):
        raise ValueError(
            f"{var.name} expected a shape {holder.shape()}, but the received shape is {list(array.shape)}."
        )
    holder.set(array, holder._place())
    if var.name in var.block.program._captured:
        var.block.program._captured[var.name]._t.data = holder._t


def state_dict(program: Program, mode: str = "all", scope: Scope | None = None) -> dict[str, LoDTensor]:
    """The values of the parameters ("param"), the optimizer's state ("opt"), or both."""
    check_type(scope, "scope", (Scope, type(None)))
    check_type(mode, "mode", str)
    check_choice(mode, "mode", ("param", "opt", "all"))
    variables = program.all_parameters() if mode != "opt" else []
    variables += optimizer_variables(program) if mode != "param" else []
    return {var.name: get_value(var, scope) for var in variables}


def optimizer_variables(program: Program) -> list[Variable]:
    used_by = {True: set[str](), False: set[str]()}
    for op in (op for block in program.blocks for op in block.ops):
        used_by[bool(op.attrs.get("op_role", 0) & _OPTIMIZING)].update(op.input_arg_names)
    only_optimized = used_by[True] - used_by[False]
    held = (
        v
        for v in program.list_vars()
        if v.persistable and v.type not in _NO_VALUE and not isinstance(v, Trainable)
    )
    return [var for var in held if var.belong_to_optimizer or var.name in only_optimized]


def set_state_dict(program: Program, state_dict: Mapping[str, Any], scope: Scope | None = None) -> None:
    """Set the variables that the dict names. As in Paddle, one that is absent or doesn't fit is a warning."""
    check_type(state_dict, "state_dict", dict)
    variables, renamed = {var.name: var for var in program.list_vars()}, state_dict.get(_NAME_TABLE, {})
    for key, value in state_dict.items():
        name = renamed.get(key, key)
        if name in variables:
            try:
                set_value(variables[name], value, scope)
            except (TypeError, ValueError) as error:
                warnings.warn(f"Skip loading for {name!r}. {error}", stacklevel=2)
        elif key != _NAME_TABLE:
            warnings.warn(f"Skip loading for {name!r}, which is not in the program.", stacklevel=2)
