"""Static mode's half of the dispatch point: a call to an op becomes a node of the current block."""

from collections.abc import Sequence
from typing import Any

import torch

from .._core import unique_name
from .._core.checks import check_dtype
from .._core.errors import at_user_line
from .._core.op_table import Meta, Op
from .._core.parameter import Trainable
from .._core.state import state
from .._core.tensor import Tensor
from .block import Block
from .operator import as_list
from .program import default_main_program
from .shapes import output_metas
from .tensor_attrs import move_tensor_attrs_to_slots
from .traced_views import note_views, up_to_date
from .variable import StaticParameter, Variable


def record(entry: Op, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    """Append the op, and return a new Variable, a list of them or None for each output slot."""
    block = default_main_program().current_block()
    given = {slot.name: _declared(block, x) for slot, x in zip(entry.inputs, inputs)}
    for slot, allowed in entry.dtypes.items():
        for var in as_list(given[slot]):
            check_dtype(var.dtype, f"{entry.type}'s input {slot}", allowed)
    op = block.make_op(entry.type, given, {}, attrs)
    move_tensor_attrs_to_slots(op)
    prefix = _maker_of(inputs) or unique_name.generate(entry.type)
    stop_gradient = not (entry.differentiable and torch.is_grad_enabled())
    made: list[Variable] = []

    def new_variable(meta: Meta | list[Meta] | None) -> Any:
        if isinstance(meta, list):
            return [new_variable(item) for item in meta]
        if meta is None:
            return None
        var = Variable(block, name=unique_name.generate(f"{prefix}.tmp"), stop_gradient=stop_gradient)
        var._set_meta(meta)
        made.append(var)
        return var

    results = [
        given[slot.overwrites] if slot.overwrites else new_variable(metas)
        for slot, metas in zip(entry.outputs, output_metas(op, entry))
    ]
    for out, result in zip(entry.outputs, results):
        if result is not None:
            op.outputs[out.name] = [var.name for var in as_list(result)]
    block.place(op)
    for var in made:
        var._made_at = block.program._version
    if entry.view and state.convert:
        note_views(entry, given[entry.inputs[0].name], attrs, results[0])
    return results


def _maker_of(inputs: Sequence[Any]) -> str | None:
    """A layer function's op shares the function's number, or `conv2d_2.w_0` would follow `conv2d_0.w_0`."""
    maker = None
    for x in inputs:
        if isinstance(x, StaticParameter) and x._made_by:
            maker, x._made_by = x._made_by, None
    return maker


def _declared(block: Block, given: Any) -> Any:
    if isinstance(given, list | tuple):
        return [variable_in(block, x) for x in given]
    return None if given is None else variable_in(block, given)


def variable_in(block: Block, tensor: Tensor) -> Variable:
    """The block's variable for a tensor. A dygraph tensor is captured, and another program's is declared again."""
    program = block.program
    found = block._find_var_recursive(tensor.name)
    if isinstance(tensor, Variable) and tensor._is_variable:
        if tensor.block.program is program:
            if found is None and tensor.name in tensor.block.vars:
                message = f"{tensor.name!r} was made inside a branch or loop, and has no value outside it."
                raise ValueError(at_user_line(message))
            return up_to_date(tensor) if state.convert else tensor
        return tensor._copy_to(program.global_block()) if found is None else found
    name = tensor.name
    if found is not None and program._captured.get(name) is not tensor:  # Names of tensors needn't be unique.
        earlier = next((n for n, t in program._captured.items() if t is tensor), None)
        name = earlier or unique_name.generate(name)
    home = program.global_block()
    if name in program._captured:
        return home.vars[name]
    program._captured[name] = tensor
    fields = {"shape": tensor.shape, "dtype": tensor.dtype, "stop_gradient": tensor.stop_gradient}
    if isinstance(tensor, Trainable):
        fields |= {key: getattr(tensor, key) for key in ("optimize_attr", "regularizer", "need_clip")}
        return StaticParameter(home, name=name, **fields)
    return Variable(home, name=name, persistable=True, **fields)
