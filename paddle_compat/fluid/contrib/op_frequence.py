"""How often a program uses each op, and each pair of ops."""

from collections import Counter

from ..._core.checks import check_type
from ..._graph.program import Program

__all__ = ["op_freq_statistic"]


def op_freq_statistic(program: Program) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
    """The counts of ops, and of `writer->reader` pairs, commonest first. Parameters are left out."""
    check_type(program, "program", Program)
    parameters = {parameter.name for parameter in program.all_parameters()}
    ops: Counter[str] = Counter()
    pairs: Counter[str] = Counter()
    writers: dict[str, str] = {}
    for op in program.global_block().ops:
        pairs.update(f"{writers[name]}->{op.type}" for name in op.input_arg_names if name in writers)
        if results := set(op.output_arg_names) - parameters:
            ops[op.type] += 1
            writers |= dict.fromkeys(results, op.type)
    return ops.most_common(), pairs.most_common()
