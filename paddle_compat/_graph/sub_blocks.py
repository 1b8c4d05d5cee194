"""Building the sub-blocks of `while` and `conditional_block` ops."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._core.tensor import Tensor
from .block import Block
from .program import default_main_program
from .recorder import variable_in


@contextmanager
def while_block(condition: Tensor) -> Iterator[Block]:
    """The ops recorded inside repeat while `condition`, which they must write, is true."""
    with _sub_block("while", "X", "Condition", [condition], {}) as block:
        yield block


@contextmanager
def conditional_block(conditions: list[Tensor], is_scalar_condition: bool = True) -> Iterator[Block]:
    """The ops recorded inside run only if the condition holds."""
    attrs = {"is_scalar_condition": is_scalar_condition}
    with _sub_block("conditional_block", "Input", "Cond", conditions, attrs) as block:
        yield block


@contextmanager
def _sub_block(
    type: str, values: str, condition: str, given: list[Tensor], attrs: dict[str, Any]
) -> Iterator[Block]:
    program = default_main_program()
    parent = program.current_block()
    conditions = [variable_in(parent, x).name for x in given]
    block = program._create_block()
    try:
        yield block
    finally:
        program._rollback()
    reads, writes = outer_names(block)
    shared = list(dict.fromkeys(reads + writes + (conditions if type == "while" else [])))
    inputs = {values: shared, condition: conditions}
    parent.place(parent.make_op(type, inputs, {"Out": writes}, {"sub_block": block, **attrs}))


def outer_names(block: Block) -> tuple[list[str], list[str]]:
    """The variables of enclosing blocks that a block reads, and those that it writes."""
    reads = (name for op in block.ops for name in op.input_arg_names if name not in block.vars)
    writes = (name for op in block.ops for name in op.output_arg_names if name not in block.vars)
    return list(dict.fromkeys(reads)), list(dict.fromkeys(writes))
