"""Quantization-aware training: rounding the operands of matmuls and convolutions as int8 inference will."""

from dataclasses import dataclass
from typing import Any

from ..._core.dtype import FLOAT, TO_TORCH, VarType
from ..._core.state import state
from ..block import Block
from ..dataflow import Dataflow, Value
from ..operator import Operator
from ..storage import new_state
from ..variable import Variable

#: Each op's activation, weight and result slots.
WEIGHTED = {
    **dict.fromkeys(("conv2d", "depthwise_conv2d", "conv2d_transpose"), ("Input", "Filter", "Output")),
    **dict.fromkeys(("mul", "matmul", "matmul_v2"), ("X", "Y", "Out")),
}
MOVING_RATE = 0.9


def channel_axis(op: Operator, weight: Variable) -> int:
    """The axis of the weight that holds the result's channels."""
    if "mul" in op.type:
        return weight.ndim - 1 - bool(op.attrs.get("trans_y") or op.attrs.get("transpose_Y"))
    return int(op.type == "conv2d_transpose")


def variable_like(var: Variable, name: str, block: Block) -> Variable:
    made = Variable(block, name=name)
    made._set_meta(var._meta)
    return made


def insert_linear_pair(
    before: Operator, var: Variable, stem: str, kept: dict[str, Variable], **attrs: Any
) -> Variable:
    """Quantize `var` and restore it. `kept` holds the scale, the zero point and any running sums, by slot."""
    block, shared = before.block, {slot: kept[slot] for slot in ("Scale", "ZeroPoint")}
    steps, rounded = (variable_like(var, f"{stem}.quantized{end}", block) for end in ("", ".dequantized"))
    attrs |= {label: before.attrs[label] for label in ("op_device", "op_role") if label in before.attrs}
    measured = {f"Out{slot.removeprefix('In')}": kept[slot] for slot in kept if slot != "ZeroPoint"}
    outputs = {"Y": steps} | ({} if attrs["is_test"] else measured)
    block.place(block.make_op("quantize_linear", {"X": var, **kept}, outputs, attrs), before)
    attrs = {name: value for name, value in attrs.items() if name not in ("is_test", "moving_rate")}
    block.place(block.make_op("dequantize_linear", {"X": steps, **shared}, {"Y": rounded}, attrs), before)
    return rounded


@dataclass
class Quantization:
    channel_wise_abs_max: bool = True
    weight_bits: int = 8
    activation_bits: int = 8
    #: Ops under a name scope that holds one of these are left alone.
    not_quant_pattern: tuple[str, ...] = ()

    def rewrite(self, block: Block, for_test: bool = False) -> None:
        """Rewrite forward ops. In training, the scales are declared in the default startup program."""
        flow = Dataflow(block.ops)
        done: dict[tuple[Value, str], str] = {}
        for op in flow.ops:
            scope = op.attrs.get("op_namescope", "")
            if op.type not in WEIGHTED or any(pattern in scope for pattern in self.not_quant_pattern):
                continue
            for slot in WEIGHTED[op.type][:2]:
                value: Any = flow.inputs[op][slot][0]
                var, key = block._var_recursive(value.name), (value, op.attrs.get("op_device", ""))
                if TO_TORCH[var.dtype] in FLOAT:
                    if key not in done:
                        earlier = sum(other.name == value.name for other, _ in done)
                        done[key] = self._quantize(op, var, f"{var.name}{earlier or ''}", for_test)
                    op.inputs[slot] = [done[key]]

    def _quantize(self, op: Operator, var: Variable, stem: str, for_test: bool) -> str:
        block = op.block

        def kept(suffix: str, size: int, first: float) -> Variable:
            fields: dict[str, Any] = {"name": f"{stem}@{suffix}", "shape": [size], "dtype": VarType.FP32}
            if not for_test:
                with state.changed(static=True):
                    new_state(fields["name"], [size], VarType.FP32, first)
            return block.create_var(persistable=True, stop_gradient=True, **fields)

        axis = channel_axis(op, var) if var.persistable and self.channel_wise_abs_max and var.ndim > 1 else -1
        size = var.shape[axis] if axis >= 0 else 1
        slots = {"Scale": kept("scale", size, 0.001), "ZeroPoint": kept("zero_point", size, 0)}
        if not var.persistable:
            slots |= {"InAccum": kept("accum", 1, 1), "InState": kept("state", 1, 1)}
        bits = self.weight_bits if var.persistable else self.activation_bits
        attrs = {"quant_axis": axis, "bit_length": bits, "is_test": for_test, "moving_rate": MOVING_RATE}
        return insert_linear_pair(op, var, stem, slots, **attrs).name
