"""Variables that may have no value, as a result has none before an early `return`. Our ops pass that on."""

import math

from .._core.dtype import FLOAT, TO_TORCH, VarType
from .._graph.program import Program

_COPIES = ("assign", "select_input")


def may_be_unset(program: Program) -> set[str]:
    """The temporaries that only a branch or loop sets, and the copies of those."""
    unsure: set[str] = set()
    for block in program.blocks:
        unsure.update(
            name
            for name, var in block.vars.items()
            if var.type is VarType.LOD_TENSOR and not (var.persistable or var.is_data)
        )
        for op in block.ops:
            passes_on = op.type in _COPIES and unsure.intersection(op.input("X"))
            if not (op.sub_block or passes_on):
                unsure.difference_update(block.vars.keys() & op.output_arg_names)
    return unsure


def fill_before_copies(program: Program) -> None:
    """Start with NaN, or 0, each variable that an `assign` could find unset, which Paddle refused before 2.5."""
    every, unsure = program._all_ops(), may_be_unset(program)
    if any(op.type == "is_unset" for op in every):
        return
    sources: dict[str, list[str]] = {}
    for op in (op for op in every if op.type in _COPIES and op.output("Out")[0] in op.block.vars):
        sources.setdefault(op.output("Out")[0], []).extend(op.input("X"))
    waiting, reached = [op.input("X")[0] for op in every if op.type == "assign"], set[str]()
    while waiting:
        if (name := waiting.pop()) in unsure and name not in reached:
            reached.add(name)
            waiting += sources.get(name, ())
    for var in [var for var in program.list_vars() if var.name in reached and var.name not in sources]:
        block, value = var.block, math.nan if TO_TORCH[var.dtype] in FLOAT else 0
        if first := next((op for op in block.ops if op.type != "feed"), None):
            attrs = {"shape": [1] * max(var.ndim, 1), "values": [value], "dtype": var.dtype}
            # Paddle 2.4's predictor crashes on a `fill_constant` that nothing reads.
            block.place(block.make_op("assign_value", {}, {"Out": var}, attrs), before=first)
