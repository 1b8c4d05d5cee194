"""An estimate of the memory that a program's results take."""

import math

from ..._core.checks import check_type
from ..._core.dtype import TO_TORCH, VarType
from ..._graph.program import Program

__all__ = ["memory_usage"]


def memory_usage(program: Program, batch_size: int) -> tuple[float, float, str]:
    """A lower bound, an upper bound and their unit. Like Paddle's, it counts every value as kept to the end."""
    check_type(program, "program", Program)
    if batch_size <= 0:
        raise ValueError(f"batch_size must be positive, not {batch_size}.")
    block, size = program.global_block(), 0.0
    for name in {name for op in block.ops for name in op.output_arg_names} & block.vars.keys():
        var = block.vars[name]
        if var.type == VarType.LOD_TENSOR and var._shape is not None:
            elements = math.prod(batch_size if length < 0 else length for length in var.shape)
            size += elements * TO_TORCH[var.dtype].itemsize
    power = (size > 2**10) + (size > 2**20)
    size /= 1024**power
    return size * 1.05, size * 1.1, ("B", "KB", "MB")[power]
