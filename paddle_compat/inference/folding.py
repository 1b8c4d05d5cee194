"""Work that a predictor does once, at load: computing constants, and folding scales into convolutions."""

from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

import torch

from .._core.dispatch import plain
from .._core.dtype import VarType
from .._core.op_table import Op
from .._core.place import CPUPlace, on_place
from .._formats.models import Model
from .._graph.codegen import compile_ops
from .._graph.dataflow import Dataflow
from .._graph.operator import Operator
from .._graph.tensor_attrs import slots_for, supplied_attrs
from .._graph.variable import Variable
from .._ops import load_all

#: A constant may take this many more elements than those that it is computed from.
_GROWTH = 1 << 20


def fold(model: Model, passes: Collection[str]) -> None:
    """Change the model in place. Its values must be on the CPU."""
    with on_place(CPUPlace()), torch.no_grad():
        if "constant_folding_pass" in passes:
            _fold_constants(model)
        if "conv_bn_fuse_pass" in passes:
            _fold_into_convolutions(model)
    model.program._edited()
    drop_unread_values(model)


def drop_unread_values(model: Model) -> None:
    read = {name for block in model.program.blocks for op in block.ops for name in op.input_arg_names}
    model.values = {name: value for name, value in model.values.items() if name in read}


def _writes(model: Model) -> Counter[str]:
    ops = (op for block in model.program.blocks for op in block.ops)
    return Counter(name for op in ops for name in op.output_arg_names)


def _fold_constants(model: Model) -> None:
    block, writes = model.program.global_block(), _writes(model)
    for op in list(block.ops):
        entry = load_all().get(op.type)
        if entry is not None:
            _fold_attributes(op, entry, lambda name: None if writes[name] else model.values.get(name))
        inputs, outputs = op.input_arg_names, op.output_arg_names
        if entry is None or entry.impure or entry.overwritten or not outputs:
            continue
        if not all(name in model.values and not writes[name] for name in inputs):
            continue
        results = [block.vars.get(name) for name in outputs]
        if not all(v is not None and writes[v.name] == 1 and v.type is VarType.LOD_TENSOR for v in results):
            continue
        given = [model.values[name] for name in inputs]
        if sum(v._byte_size() for v in results if v is not None) > 8 * (
            _GROWTH + sum(x.numel() for x in given)
        ):
            continue
        before = torch.get_rng_state()
        values = compile_ops(block, [op], inputs, outputs, lod=True, is_body=True)(given, None)
        if not torch.equal(before, torch.get_rng_state()):  # A random op draws afresh at each run.
            torch.set_rng_state(before)
        elif all(isinstance(value, torch.Tensor) for value in values):
            for name, value in zip(outputs, values):
                model.values[name], block.vars[name].persistable, writes[name] = value, True, 0
            block.erase(op)


def _fold_attributes(op: Operator, entry: Op, constant: Callable[[str], Any]) -> None:
    """An attribute that constant tensors supply becomes a plain one."""
    for attr, slot in list(supplied_attrs(op, entry)):
        given = list(map(constant, op.inputs[slot.name]))
        if all(value is not None for value in given) and not op.attrs.get("str_value"):
            op.attrs[attr] = plain(given if slot.many else given[0], entry.attrs[attr])
            for source in slots_for(entry, attr):
                op.inputs.pop(source.name, None)


def _fold_into_convolutions(model: Model) -> None:
    """A convolution takes over each following op that scales and shifts its channels by constants."""
    block, writes = model.program.global_block(), _writes(model)
    flow = Dataflow(block.ops)
    for op in flow.ops:
        if op.type == "batch_norm" and uses_saved_statistics(op):
            writes.subtract(op.output("MeanOut") + op.output("VarianceOut"))
    constants = {name: value for name, value in model.values.items() if writes[name] <= 0}
    for conv in flow.ops:
        if conv.type not in ("conv2d", "depthwise_conv2d") or conv.attrs.get("data_format") == "NHWC":
            continue
        weight, result = constants.get(conv.input("Filter")[0]), flow.outputs[conv]["Output"][0]
        if weight is None or weight.dtype not in (torch.float32, torch.float64) or conv.input("Bias"):
            continue
        scale, shift = (
            weight.new_ones(len(weight), dtype=torch.float64),
            weight.new_zeros(len(weight), dtype=torch.float64),
        )
        while result is not None and len(result.readers) == 1:
            reader = result.readers[0]
            affine = _as_affine(reader, result.name, constants, len(weight))
            out = flow.outputs[reader].get("Y" if reader.type == "batch_norm" else "Out", [None])[0]
            if affine is None or out is None or writes[out.name] != 1:
                break
            scale, shift, result = scale * affine[0], shift * affine[0] + affine[1], out
            block.erase(reader)
        if result is not None and result.writer is not conv:
            conv.outputs["Output"] = [result.name]
            for slot, value in (("Filter", weight * scale.reshape(-1, 1, 1, 1)), ("Bias", shift)):
                var = Variable(
                    block,
                    name=f"{result.name}@{slot}",
                    shape=value.shape,
                    dtype=weight.dtype,
                    persistable=True,
                )
                conv.inputs[slot], model.values[var.name] = [var.name], value.to(weight.dtype)


def uses_saved_statistics(op: Operator) -> bool:
    attrs = op.attrs
    return bool(
        attrs.get("use_global_stats") or (attrs.get("is_test") and not attrs.get("trainable_statistics"))
    )


def _as_affine(op: Operator, x: str, constants: dict[str, Any], channels: int) -> tuple[Any, Any] | None:
    """The factor and offset for each channel, if that is all that the op does to `x`."""
    others = [name for name in op.input_arg_names if name != x]
    if len(others) + 1 != len(op.input_arg_names) or not all(name in constants for name in others):
        return None
    if op.type == "batch_norm" and uses_saved_statistics(op) and op.attrs.get("data_layout") != "NHWC":
        given = {slot: constants[names[0]].double() for slot, names in op.inputs.items() if slot != "X"}
        scale = given.get("Scale", 1.0) * torch.rsqrt(given["Variance"] + op.attrs.get("epsilon", 1e-5))
        return scale, given.get("Bias", 0.0) - given["Mean"] * scale
    if op.type in ("elementwise_add", "elementwise_mul"):
        value, axis = constants[others[0]], op.attrs.get("axis", -1)
        before = 4 - value.ndim if axis == -1 else axis
        shape = [1] * before + list(value.shape) + [1] * (4 - before - value.ndim)
        if shape in ([1, channels, 1, 1], [1, 1, 1, 1]):
            return (
                (1.0, value.double().flatten())
                if op.type == "elementwise_add"
                else (value.double().flatten(), 0.0)
            )
    return None
