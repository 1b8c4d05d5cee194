"""Building the sub-blocks of `while` and `conditional_block` ops."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from .._core.tensor import Tensor
from .block import Block
from .program import default_main_program
from .recorder import variable_in


def while_block(condition: Tensor) -> AbstractContextManager[Block]:
    """The ops recorded inside repeat while `condition`, which they must write, is true."""
    return _sub_block("while", "X", "Condition", [condition])


def conditional_block(
    conditions: list[Tensor], is_scalar_condition: bool = True
) -> AbstractContextManager[Block]:
    """The ops recorded inside run only if the condition holds."""
    return _sub_block(
        "conditional_block", "Input", "Cond", conditions, is_scalar_condition=is_scalar_condition
    )


@contextmanager
def _sub_block(type: str, values: str, condition: str, given: list[Tensor], **attrs: bool) -> Iterator[Block]:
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
