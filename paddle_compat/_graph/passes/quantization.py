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

#: Each op's activation and weight slots, and the axis of the weight's output channels.
_QUANTIZED = {
    "matmul_v2": ("X", "Y", 1),
    "matmul": ("X", "Y", 1),
    "mul": ("X", "Y", 1),
    "conv2d": ("Input", "Filter", 0),
    "depthwise_conv2d": ("Input", "Filter", 0),
    "conv2d_transpose": ("Input", "Filter", 1),
}
MOVING_RATE = 0.9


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
            if op.type not in _QUANTIZED or any(pattern in scope for pattern in self.not_quant_pattern):
                continue
            for slot in _QUANTIZED[op.type][:2]:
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

        axis = -1
        if var.persistable and self.channel_wise_abs_max and var.ndim > 1:
            transposed = op.attrs.get("trans_y") or op.attrs.get("transpose_Y")
            axis = var.ndim - 1 - bool(transposed) if "mul" in op.type else _QUANTIZED[op.type][2]
        size = var.shape[axis] if axis >= 0 else 1
        shared = {"Scale": kept("scale", size, 0.001), "ZeroPoint": kept("zero_point", size, 0)}
        inputs, measured = {"X": var, **shared}, {"OutScale": shared["Scale"]}
        if not var.persistable:
            inputs |= {"InAccum": kept("accum", 1, 1), "InState": kept("state", 1, 1)}
            measured |= {"OutAccum": inputs["InAccum"], "OutState": inputs["InState"]}
        steps, rounded = (
            Variable(block, name=f"{stem}.{end}") for end in ("quantized", "quantized.dequantized")
        )
        steps._set_meta(var._meta)
        rounded._set_meta(var._meta)
        attrs = {
            "quant_axis": axis,
            "bit_length": self.weight_bits if var.persistable else self.activation_bits,
        }
        attrs["op_device"] = op.attrs.get("op_device", "")
        training = {"is_test": for_test, "moving_rate": MOVING_RATE}
        block.place(block.make_op("quantize_linear", inputs, {"Y": steps, **measured}, attrs | training), op)
        block.place(block.make_op("dequantize_linear", {"X": steps, **shared}, {"Y": rounded}, attrs), op)
        return rounded.name
