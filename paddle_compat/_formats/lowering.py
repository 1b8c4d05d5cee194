"""Rewriting the ops that a Paddle release lacks as ops that it has, before a program is written."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from .._core import unique_name
from .._core.dtype import VarType
from .._core.op_table import Op, parameter_name
from .._core.state import state
from .._graph.block import Block
from .._graph.operator import Operator
from .._graph.program import Program, block_guard
from .._graph.shapes import KEEP_ONE_AXIS
from .._graph.tensor_attrs import supplied_attrs
from .._graph.variable import Variable
from .._ops import load_all, ops
from .decompositions import DECOMPOSITIONS
from .decompositions.table import Decompositions
from .derivatives import as_forward_ops
from .interfaces import interface
from .program_reader import link_sub_blocks
from .unset_values import fill_before_copies

#: A decomposition may use ops that have one too.
_ROUNDS = 3


def _in_program_desc(op: Operator, entry: Op) -> bool:
    """A later release may have an op of the same name as one of ours, with other slots."""
    expected = interface(op.type, state.level.name)
    return expected is not None and entry.inputs[0].name in expected.inputs


def lowered(
    program: Program,
    is_model: bool,
    decompositions: Decompositions = DECOMPOSITIONS,
    is_native: Callable[[Operator, Op], bool] = _in_program_desc,
) -> Program:
    """A copy. An op with a grad op stays, since that is tied to it. Some rewrites are only for a model."""
    decompose: Callable[[Operator], bool] = partial(_decompose, decompositions, is_native)
    program = program.clone()
    differentiated = {op.forward_id for op in program._all_ops()}
    taken = {var.name for var in program.list_vars()}
    prefix = "lowered_"
    while any(name.startswith(prefix) for name in taken):
        prefix += "_"
    with (
        state.changed(static=True, cast_inputs=None, convert=None, tracing=False),
        unique_name.guard(prefix),
        torch.enable_grad(),
    ):
        _index_rows_in_place(program, differentiated)
        for block in program.blocks:
            with block_guard(block):
                if is_model:
                    _lower_derivatives(block, differentiated)
                for rewrite in (*[decompose] * _ROUNDS, _keep_one_axis):
                    _rewrite_block(block, rewrite, differentiated)
    if is_model and state.level.assign_refuses_unset:
        fill_before_copies(program)
    link_sub_blocks(program)
    return program


def _rewrite_block(block: Block, rewrite: Callable[[Operator], bool], skipped: set[Any]) -> None:
    """`rewrite` appends an op's replacement, and says whether it did. They are then moved into its place."""
    kept: list[Operator] = []
    for op in list(block.ops):
        count = len(block.ops)
        if op.id in skipped or not rewrite(op):
            kept += [op, *block.ops[count:]]
        else:
            for new in block.ops[count:]:
                new.attrs["op_role"] = op.attrs.get("op_role", 0)
                if "exact" in new.attrs:  # The comparisons here are right with a tolerance or without.
                    new.attrs["exact"] = not state.level.equality_has_tolerance
                kept.append(new)
    block.set_ops(kept)


def _lower_derivatives(block: Block, differentiated: set[Any]) -> None:
    by_id: dict[Any, Operator] = {op.id: op for op in block.ops}
    _rewrite_block(
        block, lambda op: op.forward_id in by_id and as_forward_ops(op, by_id[op.forward_id]), differentiated
    )


def _index_rows_in_place(program: Program, differentiated: set[Any]) -> None:
    """Paddle has no op that splits a tensor into an array. A StaticRNN's steps read the tensor itself."""
    every = program._all_ops()
    splits = {
        op.output("Out")[0]: op for op in every if op.type == "rows_to_array" and op.id not in differentiated
    }

    def index(op: Operator) -> bool:
        if op.type != "read_from_array" or op.input("X")[0] not in splits:
            return False
        whole, step = map(op.block._var_recursive, (*splits[op.input("X")[0]].input("X"), *op.input("I")))
        row = ops.gather(whole, ops.reshape2(step, shape=[1]))
        row = ops.squeeze2(row, axes=[0]) if whole.ndim > 1 else row
        op.block.place(op.block.make_op("assign", {"X": row}, {"Out": op.output("Out")[0]}))
        return True

    for block in program.blocks if splits else ():
        with block_guard(block):
            _rewrite_block(block, index, set())
    for name, split in splits.items():
        for loop in (op for op in every if op.sub_block):
            loop._rename_input(name, split.input("X")[0])
        split.block.erase(split)
        split.block._remove_var(name)


def _decompose(
    decompositions: Decompositions, is_native: Callable[[Operator, Op], bool], op: Operator
) -> bool:
    if op.type not in decompositions:
        return False
    block, entry = op.block, load_all()[op.type]
    decompose, always = decompositions[op.type]
    if (not always and is_native(op, entry)) or any(supplied_attrs(op, entry)):
        return False
    inputs: list[Any] = []
    for slot in entry.inputs:
        given = [block._var_recursive(name) for name in op.input(slot.name)]
        inputs.append(given if slot.many else next(iter(given), None))
    attrs = {parameter_name(name): op.attrs.get(name, default) for name, default in entry.attrs.items()}
    parameters = inspect.signature(decompose).parameters
    results = decompose(
        *inputs, **{k: v for k, v in attrs.items() if k in parameters or "attrs" in parameters}
    )
    if results is None:
        return False
    for slot, result in zip(entry.outputs, results if isinstance(results, tuple) else [results]):
        for name in op.output(slot.name):
            attrs = {KEEP_ONE_AXIS: True} if op.attrs.get(KEEP_ONE_AXIS) else {}
            block.place(block.make_op("assign", {"X": result}, {"Out": name}, attrs))
    return True


def _keep_one_axis(op: Operator) -> bool:
    """Where a release would give a 0-D result for our `[1]`, reshape it."""
    if not (op.attrs.get(KEEP_ONE_AXIS) and state.level.zero_dim) or op.sub_block:
        return False
    block = op.block
    twin = block.adopt(op)
    del twin.attrs[KEEP_ONE_AXIS]
    for var in map(block._var_recursive, op.output_arg_names):
        if var.type is VarType.LOD_TENSOR and var.ndim == 1 and var.name not in op.input_arg_names:
            loose = Variable(block, name=unique_name.generate("scalar"), shape=var.shape, dtype=var.dtype)
            twin._rename_output(var.name, loose.name)
            block.place(block.make_op("reshape2", {"X": loose}, {"Out": var}, {"shape": [-1]}))
    return True
