"""Passes that make a program round its values as integer inference will, and measure their scales.

A grad op differentiates its forward op at the rounded operands and still writes the gradients of the original
ones. So gradients pass straight through, and the backward pass gets no new ops.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..._core.checks import check_choice
from ..._core.state import state
from ..._graph.block import Block
from ..._graph.dataflow import Dataflow, Value
from ..._graph.operator import Operator
from ..._graph.passes.quantization import WEIGHTED, channel_axis, variable_like
from ..._graph.scope import Scope
from ..._graph.variable import GRAD, Variable
from ..ir_graph import IrGraph
from .editing import FIRST_SCALE, ScopePass, block_of, free_stem, insert, scale_name
from .operands import _get_op_input_var_names, float_inputs, float_outputs, is_float, note
from .quant_config import SUPPORT_ACT_QUANTIZATION_OP_DICT
from .user_functions import insert_function
from .weights import largest

__all__ = [
    "AddQuantDequantPass",
    "AddQuantDequantPassV2",
    "OutScaleForTrainingPass",
    "QuantizationTransformPass",
    "QuantizationTransformPassV2",
]

Function = Callable[[Variable], Variable] | None
ACTIVATION_TYPES = ("abs_max", "range_abs_max", "moving_average_abs_max")
#: AMP casts a weight, and Conv1D gives its weight another axis.
WEIGHT_ADAPTERS = ("cast", "unsqueeze2")
_STEPS = "@QUANTIZATION_STEPS@"


class _OperandPass(ScopePass):
    """Points the chosen ops at rounded copies of their operands."""

    _is_test: bool | None

    def _choose(self, types: Sequence[str], supported: Collection[str], skip_pattern: Any) -> None:
        if strangers := [type for type in types if type not in supported]:
            raise AssertionError(f"{type(self).__name__} can't quantize the op {strangers[0]!r}.")
        self._types = set(types)
        self._skip_pattern = [skip_pattern] if isinstance(skip_pattern, str) else list(skip_pattern or ())

    def _is_skipped(self, op: Operator) -> bool:
        return any(pattern in op.attrs.get("op_namescope", "") for pattern in self._skip_pattern)

    def _begin(self, graph: IrGraph) -> Dataflow:
        flow = Dataflow(block_of(graph).ops)
        if self._is_test is None:
            self._is_test = graph.is_test()
        return flow

    def _redirect(self, flow: Dataflow, op: Operator, old: str, new: Variable) -> None:
        for reader in (op, *flow.grads.get(op, ())):
            reader._rename_input(old, new.name)


class QuantizationTransformPass(_OperandPass):
    """Rounds both operands of each convolution or product that has a weight."""

    _supported_quantizable_op_type = list(WEIGHTED)

    def __init__(
        self,
        scope: Scope | None = None,
        place: Any = None,
        weight_bits: int = 8,
        activation_bits: int = 8,
        activation_quantize_type: str = "abs_max",
        weight_quantize_type: str = "abs_max",
        window_size: int = 10000,
        moving_rate: float = 0.9,
        skip_pattern: str | Sequence[str] = ("skip_quant",),
        quantizable_op_type: Sequence[str] = ("conv2d", "depthwise_conv2d", "mul"),
        weight_quantize_func: Function = None,
        act_quantize_func: Function = None,
        weight_preprocess_func: Function = None,
        act_preprocess_func: Function = None,
        optimizer_func: Callable[[], Any] | None = None,
        executor: Any = None,
        is_test: bool | None = None,
    ) -> None:
        check_choice(activation_quantize_type, "activation_quantize_type", ACTIVATION_TYPES)
        check_choice(
            weight_quantize_type, "weight_quantize_type", (*ACTIVATION_TYPES, "channel_wise_abs_max")
        )
        super().__init__(scope, place)
        self._choose(quantizable_op_type, WEIGHTED, skip_pattern)
        # Each of these holds the activations' setting and then the weights'.
        self._bits = activation_bits, weight_bits
        self._kinds = activation_quantize_type, weight_quantize_type
        self._preprocess = act_preprocess_func, weight_preprocess_func
        self._quantize = act_quantize_func, weight_quantize_func
        self._window_size, self._moving_rate, self._is_test = window_size, moving_rate, is_test
        self._optimizer, self._exe = optimizer_func, executor

    def apply(self, graph: IrGraph) -> IrGraph:
        flow = self._begin(graph)
        done: dict[Value, Variable] = {}
        for op in (op for op in flow.ops if op.type in self._types):
            if self._is_skipped(op):
                note(op, skip_quant=True)
            operands = {
                slot: value for slot in WEIGHTED[op.type][:2] for value in flow.inputs[op][slot] if value
            }
            weights = [slot for slot, value in operands.items() if self._is_weight(op.block, value)]
            if op.attrs.get("skip_quant") or "quantization_type" in op.attrs or not weights:
                continue
            note(op, quantization_type="qat_with_weight")
            for slot, value in operands.items():
                if value not in done:
                    grad = next((g for g in flow.grads.get(op, ()) if g.type == f"{op.type}_grad"), None)
                    done[value] = self._operand(graph, op, grad, slot, value.name, slot in weights)
                self._redirect(flow, op, value.name, done[value])
        return graph

    def _is_weight(self, block: Block, value: Value) -> bool:
        return block._var_recursive(value.name).persistable

    def _operand(
        self, graph: IrGraph, op: Operator, grad: Operator | None, slot: str, name: str, is_weight: bool
    ) -> Variable:
        var = op.block._var_recursive(name)
        if not is_float(var):
            return var
        for function in filter(None, (self._preprocess[is_weight], self._quantize[is_weight])):
            var = insert_function(function, var, op, slot, grad, self._optimizer, self._exe, self._scope)
            graph.out_node_mapping_table[var.name] = name
        if self._quantize[is_weight]:
            return var
        kind, stem = self._kinds[is_weight], free_stem(op.block, name, ".quantized")
        axis = weight_axis(op, var) if kind == "channel_wise_abs_max" else -1
        return self._round(op, var, stem, kind, axis, self._bits[is_weight])

    def _round(self, op: Operator, var: Variable, stem: str, kind: str, axis: int, bits: int) -> Variable:
        block, name = op.block, f"{stem}.quantized"
        first = FIRST_SCALE if kind in ACTIVATION_TYPES[1:] else 0.0
        scale = self._kept(block, scale_name(stem), var.dtype, first, var.shape[axis] if axis >= 0 else 1)
        if kind == "moving_average_abs_max":
            attrs = {"bit_length": bits, "is_test": self._is_test, "moving_rate": self._moving_rate}
            steps = self._averaged(op, f"fake_quantize_{kind}", var, name, scale, **attrs)
        else:
            steps = variable_like(var, name, block)
            inputs, outputs = {"X": var}, {"Out": steps, "OutScale": scale}
            if kind == "range_abs_max":
                self._insert_window(op, inputs, outputs, bits)
            elif axis < 0:
                insert(op, op, "fake_quantize_abs_max", inputs, outputs, bit_length=bits)
            else:
                attrs = {"bit_length": bits, "quant_axis": axis}
                insert(op, op, "fake_channel_wise_quantize_abs_max", inputs, outputs, **attrs)
        result = {"Out": variable_like(var, f"{name}.dequantized", block)}
        if axis < 0:
            operands = {"X": steps, "Scale": scale}
            insert(op, op, "fake_dequantize_max_abs", operands, result, max_range=float(largest(bits)))
        else:
            kind, operands = "fake_channel_wise_dequantize_max_abs", {"X": steps, "Scales": scale}
            insert(op, op, kind, operands, result, quant_bits=[bits], quant_axis=axis)
        return result["Out"]

    def _insert_window(
        self, op: Operator, inputs: dict[str, Variable], outputs: dict[str, Variable], bits: int
    ) -> None:
        """The scale is the largest magnitude of the last `window_size` steps."""
        block, scale = op.block, outputs["OutScale"]
        inputs["InScale"] = scale
        if not self._is_test:
            if (steps := block._find_var_recursive(_STEPS)) is None:
                steps = self._store(block, _STEPS, np.zeros(1, "int64"))
                first = block.program.global_block().ops[0]
                insert(first, first, "increment", {"X": steps}, {"Out": steps}, step=1.0)
            window = self._kept(block, f"{scale.name}@window", scale.dtype, 0.0, self._window_size)
            inputs["Iter"], outputs["OutScales"] = steps, window
        attrs = {"bit_length": bits, "is_test": self._is_test, "window_size": self._window_size}
        insert(op, op, "fake_quantize_range_abs_max", inputs, outputs, **attrs)


def weight_axis(op: Operator, weight: Variable) -> int:
    """The axis whose channels each get a scale, or -1 if the weight gets only one."""
    axis = channel_axis(op, weight)
    by_channel = weight.ndim > 1 and axis < 2 and not (state.level.quantizes_as_paddle_1 and "mul" in op.type)
    return axis if by_channel else -1


class QuantizationTransformPassV2(QuantizationTransformPass):
    """The same with `quantize_linear` and `dequantize_linear`, as ONNX has them."""

    def _is_weight(self, block: Block, value: Value) -> bool:
        if value.writer is not None and value.writer.type in WEIGHT_ADAPTERS:
            return block._var_recursive(value.writer.input("X")[0]).persistable
        return super()._is_weight(block, value)

    def _round(self, op: Operator, var: Variable, stem: str, kind: str, axis: int, bits: int) -> Variable:
        scale = self._kept(
            op.block, f"{stem}@scale", var.dtype, FIRST_SCALE, var.shape[axis] if axis >= 0 else 1
        )
        attrs = {"quant_axis": axis, "bit_length": bits, "is_test": self._is_test}
        return self._linear_pair(op, var, stem, scale, moving_rate=self._moving_rate, **attrs)


class AddQuantDequantPass(_OperandPass):
    """Rounds the inputs of ops that have no weight."""

    _supported_quantizable_op_type = list(SUPPORT_ACT_QUANTIZATION_OP_DICT)

    def __init__(
        self,
        scope: Scope | None = None,
        place: Any = None,
        moving_rate: float = 0.9,
        quant_bits: int = 8,
        skip_pattern: str | Sequence[str] = ("skip_quant",),
        quantizable_op_type: Sequence[str] = ("elementwise_add", "pool2d"),
        is_test: bool | None = None,
        scale_dict: Mapping[str, Any] | None = None,
        is_full_quantized: bool = False,
    ) -> None:
        super().__init__(scope, place)
        supported = SUPPORT_ACT_QUANTIZATION_OP_DICT
        self._choose(list(supported) if is_full_quantized else quantizable_op_type, supported, skip_pattern)
        self._moving_rate, self._quant_bits = moving_rate, quant_bits
        self._is_test, self._scale_dict = is_test, scale_dict

    def apply(self, graph: IrGraph) -> IrGraph:
        flow = self._begin(graph)
        done: dict[Value, Variable] = {}
        for op in flow.ops:
            if (
                op.type not in self._types
                or self._is_skipped(op)
                or op._is_backward_op()
                or op._is_optimize_op()
            ):
                continue
            if op.attrs.get("quantization_type") == "qat_with_weight" or not self._takes(op):
                continue
            if any("quantized.dequantized" in name for name in _get_op_input_var_names(op)):
                continue
            values = {value.name: value for slot in flow.inputs[op].values() for value in slot if value}
            for var in (var for var in float_inputs(op) if not var.persistable):
                if values[var.name] not in done:
                    attrs = {"bit_length": self._quant_bits, "moving_rate": self._moving_rate}
                    done[values[var.name]] = self._round(flow, op, var, attrs | {"is_test": self._is_test})
                self._redirect(flow, op, var.name, done[values[var.name]])
        return graph

    def _takes(self, op: Operator) -> bool:
        if any(op.block._var_recursive(name).persistable for name in _get_op_input_var_names(op)):
            return False
        note(op, quantization_type="qat_without_weight", activation_bits=self._quant_bits)
        return True

    def _round(self, flow: Dataflow, op: Operator, var: Variable, attrs: dict[str, Any]) -> Variable:
        name = free_stem(op.block, var.name, ".quant_dequant") + ".quant_dequant"
        scale = self._scale(op.block, scale_name(name), var, FIRST_SCALE, self._scale_dict)
        return self._averaged(
            op, "fake_quantize_dequantize_moving_average_abs_max", var, name, scale, **attrs
        )


class AddQuantDequantPassV2(AddQuantDequantPass):
    """The same with linear ops. It also takes an op that has a weight, such as a bias, and leaves that as it is."""

    def _takes(self, op: Operator) -> bool:
        return all(is_float(op.block._var_recursive(name)) for name in _get_op_input_var_names(op))

    def _round(self, flow: Dataflow, op: Operator, var: Variable, attrs: dict[str, Any]) -> Variable:
        name = f"{var.name}.quantized.dequantized"  # An earlier convolution may have had it rounded.
        if len(flow.history[var.name]) == 1 and name in flow.history:
            if (writer := flow.latest(name).writer) and flow.position[writer] < flow.position[op]:
                return op.block._var_recursive(name)
        stem = free_stem(op.block, var.name, ".quantized")
        scale = self._scale(op.block, f"{stem}@scale", var, FIRST_SCALE, self._scale_dict)
        return self._linear_pair(op, var, stem, scale, quant_axis=-1, **attrs)


class OutScaleForTrainingPass(ScopePass):
    """Keeps a moving average of each result's largest magnitude, in `name@scale`."""

    def __init__(
        self,
        scope: Scope | None = None,
        place: Any = None,
        moving_rate: float = 0.9,
        is_test: bool | None = None,
        scale_dict: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(scope, place)
        self._moving_rate, self._is_test, self._scale_dict = moving_rate, is_test, scale_dict

    def apply(self, graph: IrGraph) -> IrGraph:
        block = block_of(graph)
        if self._is_test is None:
            self._is_test = graph.is_test()
        ops = list(block.ops)
        for op, following in zip(ops, [*ops[1:], None]):
            for var in float_outputs(op):
                name = f"{var.name}@scale"
                if GRAD in name or op._is_optimize_op() or block._find_var_recursive(name) is not None:
                    continue
                scale = self._scale(block, name, var, 1.0, self._scale_dict)
                if not self._is_test:
                    sums, moved = self._sums(block, name, var.dtype)
                    inputs, outputs = {"X": var, **sums}, {"OutScale": scale, **moved}
                    attrs = {"moving_rate": self._moving_rate, "is_test": False}
                    insert(following, op, "moving_average_abs_max_scale", inputs, outputs, **attrs)
        return graph
