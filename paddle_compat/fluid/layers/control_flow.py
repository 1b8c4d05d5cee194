"""Branches, loops and tensor arrays. The functions that they call back run at the program's own level."""

from ..._core.checks import check_type
from ..._core.tensor import Tensor
from ..._ops import ops
from ...static.callbacks import Assert, Print, py_func
from ...static.nn.control_flow import case, cond, switch_case, while_loop
from ...static.nn.statements import ConditionalBlock, Switch, While
from ...static.nn.stepping import StaticRNN
from ...tensor.array import array_length, array_read, array_write, create_array
from .elementwise import equal, greater_equal, greater_than, increment, less_equal, less_than, not_equal  # noqa: F401
from .lod_control_flow import *  # noqa: F403

__all__ = [
    "Assert",
    "ConditionalBlock",
    "Print",
    "StaticRNN",
    "Switch",
    "While",
    "array_length",
    "array_read",
    "array_write",
    "case",
    "cond",
    "create_array",
    "py_func",
    "switch_case",
    "tensor_array_to_tensor",
    "while_loop",
]


def tensor_array_to_tensor(
    input: Tensor | list[Tensor], axis: int = 1, name: str | None = None, use_stack: bool = False
) -> tuple[Tensor, Tensor]:
    """An array's items joined or stacked along `axis`, and each item's size on that axis."""
    check_type(input, "input", (list, Tensor))
    if isinstance(input, list):
        sizes = [item.shape[axis] for item in input]
        joined = (ops.stack if use_stack else ops.concat)(input, axis=axis)
        return joined, ops.assign_value(shape=[len(sizes)], dtype=3, values=sizes)
    return ops.tensor_array_to_tensor(input, axis=axis, use_stack=use_stack)
