"""Attributes that variables supply at run time. A program holds them in extra input slots."""

from collections.abc import Iterator
from typing import Any

from .._core import unique_name
from .._core.dispatch import plain
from .._core.dtype import FLOAT, INT32_64, TO_TORCH, VarType
from .._core.errors import ArgumentTypeError
from .._core.op_table import UNKNOWN, Op, Slot
from .._ops import load_all
from .operator import Operator
from .variable import Variable, is_variable


def slots_for(entry: Op, attr: str) -> tuple[Slot, ...]:
    """Paddle's slots for the attribute, then our own, which any attribute has."""
    ours = Slot(f"{attr}@Tensor", False, True, ""), Slot(f"{attr}@TensorList", True, True, "")
    return (*entry.attr_slots.get(attr, ()), *ours)


def supplied_attrs(op: Operator, entry: Op) -> Iterator[tuple[str, Slot]]:
    """Each attribute that one of the op's inputs supplies, with the slot that wins."""
    if len(op.inputs) > sum(slot.name in op.inputs for slot in entry.inputs):
        for attr in entry.attrs:
            if slot := next((s for s in slots_for(entry, attr) if op.inputs.get(s.name)), None):
                yield attr, slot


def move_tensor_attrs_to_slots(op: Operator, before: Operator | None = None) -> None:
    """Leave only plain values in a new op's attributes, with -1 where a variable supplies the number."""
    entry = load_all().get(op.type)
    for attr, value in list(op.attrs.items()):
        many = isinstance(value, list | tuple)
        default = entry.attrs.get(attr) if entry else None
        if entry is None or not any(map(is_variable, value if many else [value])):
            op.attrs[attr] = plain(value, default)
            continue
        slot = next(s for s in slots_for(entry, attr) if s.many == many)
        given = [x for x in (value if many else [value]) if is_variable(x)]
        if attr == "shape" and any(TO_TORCH[x.dtype] not in INT32_64 for x in given):
            raise ArgumentTypeError(f"{op.type}: a shape tensor must be int32 or int64.")
        if many:
            op.inputs[slot.name] = [
                (x if is_variable(x) else _constant(op, x, given[0], before)).name for x in value
            ]
            op.attrs[attr] = [-1 if is_variable(x) else plain(x) for x in value]
        else:
            op.inputs[slot.name] = [value.name]
            op.attrs[attr] = default


def _constant(op: Operator, value: Any, like: Variable, before: Operator | None) -> Variable:
    value = plain(value)
    is_float = isinstance(value, float) or TO_TORCH[like.dtype] in FLOAT
    dtype = VarType.FP32 if is_float else VarType.INT32 if abs(value) < 2**31 else VarType.INT64
    var = Variable(
        op.block, name=unique_name.generate("constant"), shape=[1], dtype=dtype, stop_gradient=True
    )
    var._constant = value
    attrs = {"shape": [1], "value": value, "dtype": dtype}
    op.block.place(op.block.make_op("fill_constant", {}, {"Out": var}, attrs), before)
    return var


def attrs_while_building(op: Operator, entry: Op) -> dict[str, Any]:
    """Every attribute of the entry, with UNKNOWN for the numbers that variables supply."""
    attrs = {name: op.attrs.get(name, default) for name, default in entry.attrs.items()}
    for attr, slot in supplied_attrs(op, entry):
        given = [op.block._var_recursive(name) for name in op.inputs[slot.name]]
        if slot.many:
            attrs[attr] = [UNKNOWN if x._constant is None else x._constant for x in given]
        elif isinstance(entry.attrs[attr], tuple) or given[0].shape[:1] > (1,):
            attrs[attr] = [UNKNOWN] * (max(given[0].shape[0], 1) if given[0].shape else 1)
        else:
            attrs[attr] = UNKNOWN
    return attrs
