"""Turning a model's convolutions and linear layers, with the cheap ops after them, into oneDNN's packed ops."""

from typing import Any

import torch
from torch.fx import Node

from .._fx.nodes import attrs_of, call_at, dense_dtype, op_type, operands, readers
from .editor import Editor
from .matcher import Chain, Pass, Stage

_ACTIVATIONS = "relu sigmoid tanh relu6 leaky_relu silu swish hard_swish"


def _activation(node: Node) -> tuple[str, list[float]] | None:
    """oneDNN's name and arguments for the op."""
    type, attrs = op_type(node), attrs_of(node)
    if type in ("relu", "sigmoid", "tanh"):
        return type, []
    if type == "relu6":
        return "hardtanh", [0.0, attrs["threshold"]]
    if type == "leaky_relu":
        return "leaky_relu", [attrs["alpha"]]
    if type == "silu" or (type == "swish" and attrs["beta"] == 1):
        return "swish", []
    if type == "hard_swish" and [attrs[name] for name in ("threshold", "scale", "offset")] == [6, 6, 3]:
        return "hardswish", []
    return None


def _float32(value: Node | None, editor: Editor) -> torch.Tensor | None:
    found = editor.constant(value)
    return found if found is not None and found.dtype is torch.float32 else None


class PackedConvolutions(Pass):
    name, order, stages = "conv_activation_onednn_fuse_pass", 10, Stage.ONEDNN
    pattern = Chain("conv2d depthwise_conv2d", then=f"{_ACTIVATIONS} elementwise_add elementwise_mul")

    def check(self, match: list[Node], editor: Editor) -> bool:
        return not match[0].kwargs and _packed(match, editor) is not None

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        inputs, attrs = _packed(match, editor) or ({}, {})
        weight = inputs["Filter"].meta
        weight["value"] = weight["value"].detach().contiguous(memory_format=torch.channels_last)
        slot = "Out" if len(match) > 1 else "Output"
        editor.add(match[-1], "packed_conv2d", inputs, {"Output": [(match[-1], slot)]}, attrs)
        editor.erase(*match)


def _packed(match: list[Node], editor: Editor) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The inputs and attributes of the one op that does what the chain does, if there is one."""
    conv = attrs_of(match[0])
    inputs = {slot: operands(match[0])[slot] for slot in ("Input", "Filter", "Bias")}
    paddings = [0, 0] if conv["padding_algorithm"] == "VALID" else list(conv["paddings"])
    if len(paddings) == 4 and paddings[::2] == paddings[1::2]:
        paddings = paddings[::2]
    is_plain = conv["padding_algorithm"] != "SAME" and not conv["fuse_relu_before_depthwise_conv"]
    if not is_plain or conv["data_format"] == "NHWC" or len(paddings) != 2 or min(paddings) < 0:
        return None
    if any(_float32(inputs[slot], editor) is None for slot in ("Filter", "Bias") if inputs[slot]):
        return None
    attrs = {"paddings": paddings, "groups": conv["groups"]}
    attrs["strides"], attrs["dilations"] = list(conv["strides"]), list(conv["dilations"])
    for earlier, node in zip(match, match[1:]):
        others = [value for value in operands(node).values() if value is not earlier]
        is_early, is_sum = not {"activation", "scale"} & attrs.keys(), op_type(node) == "elementwise_add"
        activation = _activation(node) if is_early else None
        if activation and (activation[0] == "relu" or "Residual" not in inputs):
            attrs["activation"], attrs["bounds"] = activation
        elif len(others) != 1:
            return None
        elif (number := _float32(others[0], editor)) is not None and number.shape in ((), (1,)):
            factor, offset = (1, number.item()) if is_sum else (number.item(), 0)
            attrs["scale"] = attrs.get("scale", 1.0) * factor
            attrs["shift"] = attrs.get("shift", 0.0) * factor + offset
        elif is_sum and is_early and "Residual" not in inputs and attrs_of(node)["axis"] == -1:
            inputs["Residual"], attrs["owns_residual"] = others[0], _is_spent(others[0], node, editor)
        else:
            return None
    return inputs, attrs


def _is_spent(value: Node, last: Node, editor: Editor) -> bool:
    """Whether a convolution made the value, and its only other readers are packed ones that run earlier."""
    if op_type(value) not in ("conv2d", "packed_conv2d") or not editor.is_temporary(value):
        return False
    others = [node for node in readers(value) if node is not last]
    are_packed = all(op_type(node) == "packed_conv2d" and node < last for node in others)
    return are_packed and all(operands(node)["Residual"] is not value for node in others)


class PackedLinears(Pass):
    name, order, stages = "fc_fuse_pass", 20, Stage.ONEDNN
    pattern = Chain("matmul_v2 matmul mul", then=f"{_ACTIVATIONS} gelu elementwise_add", most=2)

    def check(self, match: list[Node], editor: Editor) -> bool:
        return _linear(match, editor) is not None

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        inputs, attrs = _linear(match, editor) or ({}, {})
        editor.add(match[-1], "packed_linear", inputs, {"Out": [(match[-1], "Out")]}, attrs)
        editor.erase(*match)


def _linear(match: list[Node], editor: Editor) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The inputs and attributes of the one op that does what the chain does, if there is one."""
    product, *rest = match
    x, weight = operands(product).values()
    value, var = _float32(weight, editor), x.meta["var"]
    usual = call_at(product).entry.attrs
    changed = {name for name, given in attrs_of(product).items() if given != usual[name] and given != []}
    if value is None or value.ndim != 2 or value.shape[0] == 0 or changed - {"x_num_col_dims"}:
        return None
    if dense_dtype(x) is not torch.float32 or len(var.shape) < 2:
        return None
    inputs, attrs = {"Input": x, "W": weight}, {"leading": attrs_of(product).get("x_num_col_dims", 0)}
    if rest and op_type(rest[0]) == "elementwise_add":
        added = rest.pop(0)
        bias, last = _float32(operands(added)["Y"], editor), attrs["leading"] or len(var.shape) - 1
        if bias is None or bias.shape != value.shape[1:] or attrs_of(added)["axis"] not in (-1, last):
            return None
        inputs["Bias"] = operands(added)["Y"]
    if not rest:
        return inputs, attrs
    gelu = "gelu_tanh" if attrs_of(rest[0]).get("approximate") else "gelu"
    activation = (gelu, []) if op_type(rest[0]) == "gelu" else _activation(rest[0])
    if activation is None or len(rest) > 1:
        return None
    return inputs, attrs | dict(zip(("activation", "bounds"), activation))
