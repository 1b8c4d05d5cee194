"""Exporting a quantized Layer. What its observers measured becomes attributes of the ops, or linear ops."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.place import CPUPlace
from ..._core.state import state
from ..._graph.block import Block
from ..._graph.dataflow import Dataflow
from ..._graph.operator import Operator
from ..._graph.scope import Scope
from ...jit.saving import model_of
from ...nn import Layer
from ...static.ir_graph import Graph, IrGraph
from ...static.quantization import files
from ...static.quantization.editing import ScopePass, free_stem
from ...static.quantization.inference_passes import (
    OBSERVER,
    QuantWeightPass,
    ReplaceFakeQuantDequantPass,
    remove_observer,
    rounds_and_restores,
)
from ...static.quantization.operands import note, note_input_threshold, note_output_threshold
from ...static.quantization.weights import abs_max, load_variable_data
from .sublayers import check_layer

_USUALLY_QUANTIZED = ("conv2d", "depthwise_conv2d", "matmul", "conv2d_transpose")


def export(
    layer: Layer, path: str, input_spec: Sequence[Any] | None, config: dict[str, Any], linear_bits: int | None
) -> None:
    """With `linear_bits`, the model gets `quantize_linear` ops, and its observers round to that many bits."""
    check_layer(layer)
    if not os.path.basename(path):
        raise ValueError(f"path must end in a prefix for the files' names, but is {path!r}.")
    with state.changed(static=False):
        model = model_of(
            layer._layers if type(layer).__name__ == "DataParallel" else layer, input_spec, config
        )
    scope, place = Scope(), CPUPlace()
    for name, value in model.values.items():
        scope.store(name, value.detach().cpu().clone())
    model.program._captured = {}
    graph = IrGraph(Graph(model.program.desc), for_test=True)
    for part in graph.all_sub_graphs(for_test=True):
        _StoreScales(scope, place).apply(part.graph.block)
        if linear_bits is None:
            _note_scales(part.graph.block, scope)
        else:
            QuantWeightPass(scope, place).apply(
                ReplaceFakeQuantDequantPass(scope, place, linear_bits).apply(part)
            )
    program = graph.to_program()
    fetches = [op.input("X")[0] for op in program.global_block().ops if op.type == "fetch"]
    files.write_prefixed(os.fspath(path), files.exported(program, model.feeds, fetches, scope))


class _StoreScales(ScopePass):
    """Makes each op's OutScale a stored variable that holds its scale, as in Paddle's files."""

    def apply(self, block: Block) -> None:
        for op in block.ops:
            if op.type == OBSERVER or rounds_and_restores(op):
                op.outputs = {"Out": op.output("Out"), "OutScale": [self._scale_of(op)]}
                op.inputs = {slot: names for slot, names in op.inputs.items() if slot in ("X", "InScale")}

    def _scale_of(self, op: Operator) -> str:
        if op.input("InScale"):
            return op.input("InScale")[0]
        block, (x,) = op.block, op.input("X")
        if op.type == OBSERVER:
            total, count = (
                load_variable_data(self._scope, op.input(slot)[0]) for slot in ("InAccum", "InState")
            )
            scale = total / np.where(count > 0, count, 1)
        elif block._var_recursive(x).persistable:
            axis = op.attrs.get("quant_axis", 0) if "channel_wise" in op.type else -1
            scale = abs_max(load_variable_data(self._scope, x), axis)
        elif (kept := op.output("OutScale")) and block._var_recursive(kept[0]).persistable:
            return kept[0]
        else:
            scale = np.zeros(1, "float32")
        return self._store(block, free_stem(block, x, ".scale") + ".scale", scale).name


def _note_scales(block: Block, scope: Scope) -> None:
    flow = Dataflow(block.ops)
    for op in flow.ops:
        if op.type == OBSERVER or rounds_and_restores(op):
            scale = load_variable_data(scope, op.output("OutScale")[0])
            (source,), (result,) = flow.inputs[op]["X"], flow.outputs[op]["Out"]
            assert source is not None and result is not None
            for reader in result.readers:
                note_input_threshold(reader, result.name, scale.item() if scale.size == 1 else scale.tolist())
            if op.type == OBSERVER and source.writer is not None:
                note_output_threshold(source.writer, source.name, scale.item())
        elif op.type in _USUALLY_QUANTIZED:
            writers = [value.writer for values in flow.inputs[op].values() for value in values if value]
            if any(writer and not rounds_and_restores(writer) for writer in writers):
                note(op, skip_quant=True)
    for op in flow.ops:
        if op.type == OBSERVER:
            remove_observer(op)
