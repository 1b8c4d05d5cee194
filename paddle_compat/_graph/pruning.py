"""Cutting a program down to what some results need."""

from typing import Any

from .by_slots import as_list
from .dataflow import Dataflow
from .operator import Operator
from .program import Program
from .variable import Variable


def prune_with_input(program: Program, feeded_var_names: Any, targets: Any) -> Program:
    """A copy with only the ops that `targets` (variables, names or ops) need, given that some names are fed."""
    block, fed, targets = program.global_block(), as_list(feeded_var_names), as_list(targets)
    if not all(isinstance(name, str) for name in fed):
        raise ValueError(f"feeded_var_names must hold names, not {fed!r}.")
    if not targets or not all(isinstance(target, Variable | Operator | str) for target in targets):
        raise ValueError(f"The targets must be variables, names or ops, not {targets!r}.")
    names = [
        block.var(t if isinstance(t, str) else t.name).name for t in targets if not isinstance(t, Operator)
    ]
    # An optimizer writes a parameter, but a request for the parameter is not one for the update.
    trains = any(isinstance(target, Operator) and target._is_optimize_op() for target in targets)
    flow = Dataflow([op for op in block.ops if trains or not op._is_optimize_op()])
    needed = set(flow.needed_for(names, (t for t in targets if isinstance(t, Operator)), fed))
    kept = {0}
    for owner in program.blocks:
        ops = (op for op in owner.ops if op in needed or (owner.idx and owner.idx in kept))
        kept.update(op.sub_block.idx for op in ops if op.sub_block)
    copy = program._copy(lambda op: op in needed or (op.block.idx != 0 and op.block.idx in kept))
    used = {n for b in copy.blocks for op in b.ops for n in op.input_arg_names + op.output_arg_names}
    used.update(names, fed)
    for var in list(copy.list_vars()):
        if var.name not in used:
            var.block._remove_var(var.name)
    return copy


def prune(program: Program, targets: Any) -> Program:
    return prune_with_input(program, [], targets)


def for_inference(program: Program, prune_read_op: bool = True) -> Program:
    """A copy whose ops have `is_test` set, and which by default is fed in place of its readers."""
    copy = program._copy(lambda op: not (prune_read_op and op.type == "read"))
    copy._set_is_test()
    return copy
