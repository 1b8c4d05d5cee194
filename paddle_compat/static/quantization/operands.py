"""The variables of an op that quantization cares about, and the thresholds that it notes for them."""

from collections.abc import Iterator
from typing import Any

from ..._core.dtype import FLOAT, TO_TORCH, VarType
from ..._graph.operator import Operator
from ..._graph.variable import Variable
from ..ir_graph import IrOpNode
from .quant_config import SUPPORT_QUANTIZATION_OP_DICT

_channelwise_quant_axis1_ops = ["conv2d_transpose", "mul", "matmul", "matmul_v2"]


def _positions(op: Operator | IrOpNode, outputs: bool) -> Iterator[tuple[str, tuple[str, int]]]:
    op = op.node if isinstance(op, IrOpNode) else op
    for slot in SUPPORT_QUANTIZATION_OP_DICT.get(op.type, [[], []])[outputs]:
        for index, name in enumerate(op.output(slot) if outputs else op.input(slot)):
            yield name, (slot, index)


def _get_op_input_var_names(op: Operator | IrOpNode) -> list[str]:
    return [name for name, _ in _positions(op, outputs=False)]


def _get_op_output_var_names(op: Operator | IrOpNode) -> list[str]:
    return [name for name, _ in _positions(op, outputs=True)]


def _get_input_name_index(op: Operator | IrOpNode, input_var_name: str) -> tuple[str, int] | None:
    return dict(_positions(op, outputs=False)).get(input_var_name)


def _get_output_name_index(op: Operator | IrOpNode, output_var_name: str) -> tuple[str, int] | None:
    return dict(_positions(op, outputs=True)).get(output_var_name)


def is_float(var: Variable) -> bool:
    return var.type is VarType.LOD_TENSOR and TO_TORCH[var.dtype] in FLOAT


def float_inputs(op: Operator) -> list[Variable]:
    return [var for var in map(op.block._var_recursive, _get_op_input_var_names(op)) if is_float(var)]


def float_outputs(op: Operator) -> list[Variable]:
    return [var for var in map(op.block._var_recursive, _get_op_output_var_names(op)) if is_float(var)]


def note(op: Operator, **attrs: Any) -> None:
    """Set attributes that change no result, and that deployment libraries read."""
    for name, value in (attrs | {"with_quant_attr": True}).items():
        op._set_attr(name, value)


def note_input_threshold(op: Operator, name: str, threshold: float | list[float]) -> None:
    if position := _get_input_name_index(op, name):
        note(op, **{f"{position[0]}{position[1]}_threshold": threshold})


def note_output_threshold(op: Operator, name: str, threshold: float) -> None:
    if position := _get_output_name_index(op, name):
        note(op, **{f"{position[0]}{position[1]}_threshold": threshold, "out_threshold": threshold})
