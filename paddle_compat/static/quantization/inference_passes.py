"""Passes that turn a program that imitates quantization into one for deployment, with integer weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._core.checks import check_choice
from ..._core.dtype import numpy_dtype
from ..._core.state import state
from ..._formats.interfaces import interface
from ..._graph.block import Block
from ..._graph.dataflow import Dataflow, Value
from ..._graph.operator import Operator
from ..._graph.passes.quantization import WEIGHTED, variable_like
from ..._graph.scope import Scope
from ..._graph.variable import Variable
from ..ir_graph import IrGraph
from .editing import ScopePass, block_of, drop_unused, free_stem, insert
from .operands import _get_op_input_var_names, float_outputs, note_output_threshold
from .quant_config import SUPPORT_QUANTIZATION_OP_DICT
from .weights import abs_max, bias_correction_w, largest, load_variable_data, quant_tensor

__all__ = [
    "AddQuantDequantForInferencePass",
    "ConvertToInt8Pass",
    "OutScaleForInferencePass",
    "QuantWeightPass",
    "QuantizationFreezePass",
    "ReplaceFakeQuantDequantPass",
]

OBSERVER = "moving_average_abs_max_scale"
_DEQUANTIZE = ("fake_dequantize_max_abs", "fake_channel_wise_dequantize_max_abs")


def rounds_and_restores(op: Operator) -> bool:
    return op.type.startswith("fake_") and "quantize_dequantize" in op.type


def remove_observer(op: Operator) -> None:
    """Its readers take its input."""
    op.block.erase(op)
    for name in op.output("Out"):
        for reader in (other for block in op.block.program.blocks for other in block.ops):
            if name in reader.input_arg_names:
                reader._rename_input(name, op.input("X")[0])


def _operand(flow: Dataflow, op: Operator, slot: str) -> Value:
    (value,) = flow.inputs[op][slot]
    assert value is not None
    return value


class _WeightPass(ScopePass):
    _bias_correction = False

    def _steps(self, weight: np.ndarray, scale: np.ndarray, op: Operator, onnx_format: bool) -> np.ndarray:
        axis, bits = op.attrs.get("quant_axis", 0), op.attrs.get("bit_length", 8)
        steps = np.round(quant_tensor(weight, scale, axis, bits, onnx_format))
        return (
            np.round(bias_correction_w(weight, steps, scale, axis, bits)) if self._bias_correction else steps
        )

    def _replace_weight(self, quantize: Operator, result: str, steps: np.ndarray) -> str:
        """Erase the op, and store its result. That takes the weight's name, unless another op needs the weight."""
        block, name = quantize.block, quantize.input("X")[0]
        dtype = block._var_recursive(name).dtype
        block.erase(quantize)
        ops = (op for op in block.program._all_ops() if not op.sub_block)
        if any(name in op.input_arg_names for op in ops):
            block._remove_var(result)
            name = result
        return self._store(block, name, steps, dtype).name


class QuantizationFreezePass(_WeightPass):
    """An op takes its operands as whole numbers, and its result is scaled back. The weights in the scope change.

    The bit widths and the kind of scale are read from the graph's own ops.
    """

    def __init__(
        self,
        scope: Scope,
        place: Any,
        bias_correction: bool = False,
        weight_bits: int = 8,
        activation_bits: int = 8,
        round_type: str = "round",
        weight_quantize_type: str = "abs_max",
        quantizable_op_type: Sequence[str] | None = None,
    ) -> None:
        super().__init__(scope, place)
        check_choice(round_type, "round_type", ("round",))
        self._bias_correction = bias_correction

    def apply(self, graph: IrGraph) -> IrGraph:
        block = block_of(graph)
        flow = Dataflow(block.ops)
        chains = {op: found for op in flow.ops if (found := self._quantizers(flow, op))}
        spare: list[str] = []
        for quantize in dict.fromkeys(weight for _, weight in chains.values()):
            readers = [op for op, (_, weight) in chains.items() if weight is quantize]
            if len(readers) == len(_operand(flow, readers[0], WEIGHTED[readers[0].type][1]).readers):
                name, scale = self._freeze_weight(quantize)
                spare += quantize.output_arg_names
                for op in readers:
                    self._scale_result(op, chains[op][0], quantize, name, scale)
        read = {name for op in block.ops for name in op.input_arg_names}
        for op in flow.ops:
            if op.type in _DEQUANTIZE and op.output("Out")[0] not in read:
                block.erase(op)
                spare += op.output_arg_names
        drop_unused(block, spare)
        return graph

    def _quantizers(self, flow: Dataflow, op: Operator) -> tuple[Operator, Operator] | None:
        """The ops that quantize the activation and the weight. With a user's function there may be none."""
        found = []
        for slot in WEIGHTED.get(op.type, ())[:2]:
            restore = _operand(flow, op, slot).writer
            if restore and restore.type in _DEQUANTIZE and (quantize := _operand(flow, restore, "X").writer):
                found.append(quantize)
        stored = [op.block._var_recursive(quantize.input("X")[0]).persistable for quantize in found]
        return (found[0], found[1]) if stored == [False, True] else None

    def _freeze_weight(self, quantize: Operator) -> tuple[str, np.ndarray]:
        weight = load_variable_data(self._scope, quantize.input("X")[0])
        scale = load_variable_data(self._scope, quantize.output("OutScale")[0]).reshape(-1)
        if not scale.any():  # The program has never run.
            scale = abs_max(weight, quantize.attrs.get("quant_axis", 0) if scale.size > 1 else -1)
        steps = self._steps(weight, scale, quantize, onnx_format=False)
        return self._replace_weight(quantize, quantize.output("Out")[0], steps), scale

    def _scale_result(
        self, op: Operator, of_input: Operator, of_weight: Operator, weight: str, scale: np.ndarray
    ) -> None:
        """The result keeps its name, so that whoever fetches it gets the true value."""
        block, (x_slot, weight_slot, out_slot) = op.block, WEIGHTED[op.type]
        out = block._var_recursive(op.output(out_slot)[0])
        raw = variable_like(out, free_stem(block, out.name, ".unscaled") + ".unscaled", block)
        op.inputs |= {x_slot: of_input.output("Out"), weight_slot: [weight]}
        op.outputs[out_slot] = [raw.name]
        bits = [quantize.attrs.get("bit_length", 8) for quantize in (of_weight, of_input)]
        following, (input_scale,) = next(iter(block.ops[op.idx + 1 :]), None), of_input.output("OutScale")
        if "channel_wise" not in of_weight.type:
            max_range = largest(bits[0]) * largest(bits[1]) / (float(scale[0]) or 1e-8)
            insert(
                following,
                op,
                _DEQUANTIZE[0],
                {"X": raw, "Scale": input_scale},
                {"Out": out},
                max_range=max_range,
            )
            return
        if op.type == "conv2d_transpose":  # Its groups share the weight's channels.
            scale = np.tile(scale, op.attrs.get("groups", 1))
        channels = self._store(block, f"{raw.name}@channel_scale", scale.astype(numpy_dtype(out.dtype)))
        is_last = "mul" in op.type or op.attrs.get("data_format") == "NHWC"
        attrs = {"quant_bits": bits, "x_num_col_dims": out.ndim - 1 if is_last else 1}
        attrs["quant_axis"] = int("mul" in op.type or op.type == "conv2d_transpose")
        insert(
            following,
            op,
            _DEQUANTIZE[1],
            {"X": raw, "Scales": [channels, input_scale]},
            {"Out": out},
            **attrs,
        )


class ConvertToInt8Pass(ScopePass):
    """Stores a frozen graph's weights as int8, for Paddle Lite. As in Paddle, the result is only for saving."""

    def __init__(self, scope: Scope, place: Any, quantizable_op_type: Sequence[str] | None = None) -> None:
        super().__init__(scope, place)

    def apply(self, graph: IrGraph) -> IrGraph:
        block, floats = block_of(graph), []
        for op in (op for op in block.ops if op.attrs.get("quantization_type") == "qat_with_weight"):
            for name in (name for name in op.input_arg_names if block._var_recursive(name).persistable):
                steps = load_variable_data(self._scope, name)
                if not np.array_equal(steps, steps.astype("int8")):
                    raise ValueError(f"{name!r} doesn't fit int8. Freeze it first, with at most 8 bits.")
                op._rename_input(name, self._store(block, f"{name}.int8", steps.astype("int8")).name)
                floats.append(name)
        drop_unused(block, floats)
        return graph


class OutScaleForInferencePass:
    """Notes each result's measured scale on its op."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def apply(self, graph: IrGraph) -> IrGraph:
        for op in block_of(graph).ops:
            for var in float_outputs(op):
                scale = load_variable_data(self._scope, f"{var.name.removesuffix('.unscaled')}@scale")
                note_output_threshold(op, var.name, float(scale[0]))
        return graph


class QuantWeightPass(_WeightPass):
    """Stores each weight as its `quantize_linear` op would give it, and erases that op."""

    def __init__(
        self,
        scope: Scope,
        place: Any,
        bias_correction: bool = False,
        quant_bits: int = 8,
        save_int_weight: bool = True,
    ) -> None:
        super().__init__(scope, place)
        self._bias_correction, self._save_int_weight = bias_correction, save_int_weight

    def apply(self, graph: IrGraph) -> IrGraph:
        block, spare = block_of(graph), []
        flow = Dataflow(block.ops)
        for op in flow.ops:
            if op.type == "quantize_linear" and block._var_recursive(op.input("X")[0]).persistable:
                weight, scale = (
                    load_variable_data(self._scope, op.input(slot)[0]) for slot in ("X", "Scale")
                )
                steps = self._steps(weight, scale, op, onnx_format=True)
                if self._save_int_weight and op.attrs.get("bit_length", 8) <= 8:
                    steps = steps.astype("int8")
                (result,) = op.output("Y")
                name = self._replace_weight(op, result, steps)
                for reader in flow.latest(result).readers:
                    reader._rename_input(result, name)
                spare += op.input_arg_names + op.output_arg_names
        drop_unused(block, spare)
        return graph


class ReplaceFakeQuantDequantPass(ScopePass):
    """Writes the ops of quantized layers, and their observers, as `quantize_linear` and `dequantize_linear`."""

    def __init__(self, scope: Scope, place: Any, quant_bits: int = 8) -> None:
        super().__init__(scope, place)
        self._quant_bits = quant_bits

    def apply(self, graph: IrGraph) -> IrGraph:
        block = block_of(graph)
        ops = [op for op in block.ops if rounds_and_restores(op) or op.type == OBSERVER]
        observed = {name for op in ops if op.type == OBSERVER for name in op.output("Out")}
        for op, is_repeat in [(op, op.input("X")[0] in observed) for op in ops]:
            if is_repeat or not op.output("Out"):
                remove_observer(op)
                continue
            var, scale = map(block._var_recursive, (op.input("X")[0], op.output("OutScale")[0]))
            attrs = {"quant_axis": op.attrs.get("quant_axis", 0) if "channel_wise" in op.type else -1}
            attrs["bit_length"] = op.attrs.get("bit_length", self._quant_bits)
            stem = free_stem(block, var.name, ".quantized")
            rounded = self._linear_pair(op, var, stem, scale, is_test=True, **attrs)
            assert rounded.op is not None
            rounded.op._rename_output(rounded.name, op.output("Out")[0])
            block._remove_var(rounded.name)
            block.erase(op)
        return graph


class AddQuantDequantForInferencePass(ScopePass):
    """Gives each measured result a pair of linear ops, from which a deployment library reads its scale."""

    def __init__(
        self,
        scope: Scope,
        place: Any,
        quant_bits: int = 8,
        quantizable_op_type: Sequence[str] = (),
        calibration_range_dict: Mapping[str, Any] | None = None,
        only_observer: bool = True,
    ) -> None:
        super().__init__(scope, place)
        self._types = set(quantizable_op_type or SUPPORT_QUANTIZATION_OP_DICT)
        self._ranges = calibration_range_dict or {}
        self._attrs: dict[str, Any] = {"quant_axis": -1, "bit_length": quant_bits, "is_test": True}
        known = interface("quantize_linear", state.level.name)
        if known and "only_observer" in known.attrs:  # Before that, the pair rounds.
            self._attrs["only_observer"] = only_observer

    def apply(self, graph: IrGraph) -> IrGraph:
        block = block_of(graph)
        for op in [op for op in block.ops if op.type == OBSERVER]:
            remove_observer(op)
        flow = Dataflow(block.ops)
        for op in (op for op in flow.ops if op.type in self._types):
            values = {value.name: value for slot in flow.outputs[op].values() for value in slot if value}
            for var in float_outputs(op):
                readers = [r for r in values[var.name].readers if var.name in _get_op_input_var_names(r)]
                if readers and (scale := self._scale_of(block, var)) is not None:
                    stem = free_stem(block, var.name, ".quantized")
                    observed = self._linear_pair(readers[0], var, stem, scale, **self._attrs)
                    for reader in readers:
                        reader._rename_input(var.name, observed.name)
        return graph

    def _scale_of(self, block: Block, var: Variable) -> Variable | None:
        found = block._find_var_recursive(f"{var.name}@scale")
        if found is None and var.name in self._ranges:
            return self._scale(block, f"{var.name}@scale", var, 0.0, self._ranges)
        return found
