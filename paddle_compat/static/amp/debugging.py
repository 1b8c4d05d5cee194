"""Counting a program's ops by precision."""

from collections import defaultdict
from typing import NamedTuple

from ..._core.dtype import FLOAT, TO_TORCH
from ..._graph.block import Block
from ..._graph.operator import Operator
from ..._graph.program import Program, default_main_program
from ..._ops.watchers.statistics import column_of, print_table

__all__ = ["collect_operator_stats"]


class OperatorStats(NamedTuple):
    fp16_calls: int
    bf16_calls: int
    fp32_calls: int
    other_calls: int


def _column(op: Operator) -> int:
    names = op.input("Param") + op.input("X") + op.input_arg_names + op.output_arg_names
    types = (
        TO_TORCH.get(var.dtype) for name in names if (var := op.block._find_var_recursive(name)) is not None
    )
    return column_of(next((dtype for dtype in types if dtype in FLOAT), None))


def _counts(blocks: list[Block]) -> dict[str, OperatorStats]:
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for op in (op for block in blocks for op in block.ops):
        counts[op.type][_column(op)] += 1
    return {type: OperatorStats(*calls) for type, calls in counts.items()}


def _get_op_stats_list(program: Program) -> list[dict[str, OperatorStats]]:
    return [_counts([block]) for block in program.blocks]


def collect_operator_stats(program: Program | None = None, print_subblocks: bool = False) -> None:
    """Print how many of the program's ops have each precision."""
    program = program or default_main_program()
    for i, counts in enumerate(
        _get_op_stats_list(program) if print_subblocks and program.num_blocks > 1 else ()
    ):
        print(f"<{f' op list of block {i} ':-^120}>")
        print_table(counts)
    print(f"<{' op list of all blocks ':-^120}>")
    print_table(_counts(program.blocks))
