"""Ops that run a sub-block. They get it as a module, from the outer values to their new ones."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .._core.op_table import Meta, op


@op("while", "X* Condition -> Out*", passes_lod=True, impure=True)
def while_(values: list[Any], condition: Tensor, *, sub_block: Any) -> list[Any]:
    while condition.item():
        values = sub_block.forward(*values)
        condition = values[sub_block.meta["condition"]]
    return [values[i] for i in sub_block.meta["outputs"]]


@op("conditional_block", "Input* Cond* -> Out*", passes_lod=True, impure=True)
def conditional_block(
    values: list[Any], conditions: Sequence[Tensor], *, sub_block: Any, is_scalar_condition: bool = False
) -> list[Any]:
    """Without a scalar condition, it runs if no condition is empty. Otherwise its outputs keep their values."""
    if conditions[0].item() if is_scalar_condition else all(x.numel() for x in conditions):
        values = sub_block.forward(*values)
    return [values[i] for i in sub_block.meta["outputs"]]


def _either(xs: Sequence[Meta], mask: Meta) -> Meta:
    widest = max(xs, key=lambda x: len(x.shape))
    if any(len(x.shape) != len(widest.shape) for x in xs):
        return widest._replace(shape=(-1,) * len(widest.shape))
    return widest._replace(shape=tuple(n[0] if len(set(n)) == 1 else -1 for n in zip(*(x.shape for x in xs))))


@op("select_input", "X* Mask -> Out", infer=_either, passes_lod=True)
def select_input(xs: Sequence[Any], mask: Tensor) -> Any:
    return xs[int(mask.item())]
