"""Turning a model's convolutions into `packed_conv2d` ops, once, at load."""

from collections import Counter
from typing import Any

import torch

from .. import _torch_private as private
from .._core.state import state
from .._formats.models import Model
from .._graph.dataflow import Dataflow, Value
from .._graph.operator import Operator
from .._ops import find_op
from .folding import drop_unread_values


def can_pack(device: torch.device) -> bool:
    """`torch.compile` can't take a packed filter."""
    has_onednn = private.has_onednn_convolution and torch.backends.mkldnn.enabled
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return bool(device.type == "cpu" and has_onednn and is_x86 and not state.compiles)


def pack_convolutions(model: Model) -> None:
    """Change the model in place."""
    packer = _Packer(model)
    for op in packer.flow.ops:
        if op.type in ("conv2d", "depthwise_conv2d"):
            packer.pack(op)
    drop_unread_values(model)


def _attrs(op: Operator) -> dict[str, Any]:
    return find_op(op.type).attrs | op.attrs


def _activation(op: Operator) -> tuple[str, list[float]] | None:
    """oneDNN's name and arguments for the op."""
    if op.type in ("relu", "sigmoid", "tanh"):
        return op.type, []
    if op.type == "relu6":
        return "hardtanh", [0.0, _attrs(op)["threshold"]]
    if op.type == "leaky_relu":
        return "leaky_relu", [_attrs(op)["alpha"]]
    if op.type == "silu" or (op.type == "swish" and _attrs(op)["beta"] == 1):
        return "swish", []
    if op.type == "hard_swish" and [_attrs(op)[name] for name in ("threshold", "scale", "offset")] == [
        6,
        6,
        3,
    ]:
        return "hardswish", []
    return None


class _Packer:
    def __init__(self, model: Model) -> None:
        self.model, self.block = model, model.program.global_block()
        self.flow = Dataflow(self.block.ops)
        every_op = (op for block in model.program.blocks for op in block.ops)
        self.writes = Counter(name for op in every_op for name in op.output_arg_names)
        #: For each op that a packed one has replaced, the position at which that runs.
        self.taken: dict[Operator, int] = {}

    def _constant(self, name: str) -> Any:
        value = None if self.writes[name] else self.model.values.get(name)
        return value if value is not None and value.dtype is torch.float32 else None

    def _reader(self, value: Value) -> Operator | None:
        """The one op that reads a temporary."""
        is_temporary = self.writes[value.name] == 1 and value.name not in self.model.fetches
        is_free = len(value.readers) == 1 and value.readers[0] not in self.taken
        return value.readers[0] if is_temporary and is_free else None

    def pack(self, conv: Operator) -> None:
        attrs, weight = _attrs(conv), self._constant(conv.input("Filter")[0])
        paddings = [0, 0] if attrs["padding_algorithm"] == "VALID" else list(attrs["paddings"])
        if len(paddings) == 4 and paddings[::2] == paddings[1::2]:
            paddings = paddings[::2]
        is_plain = attrs["padding_algorithm"] != "SAME" and not attrs["fuse_relu_before_depthwise_conv"]
        if weight is None or not is_plain or attrs["data_format"] == "NHWC" or len(paddings) != 2:
            return
        if any(self._constant(name) is None for name in conv.input("Bias")) or min(paddings) < 0:
            return
        own = {"strides": list(attrs["strides"]), "paddings": paddings, "dilations": list(attrs["dilations"])}
        own["groups"] = attrs["groups"]
        inputs = {slot: conv.input(slot) for slot in ("Input", "Filter", "Bias")}
        self.model.values[inputs["Filter"][0]] = weight.detach().contiguous(memory_format=torch.channels_last)
        chain, result = self._chain(conv, inputs, own)
        packed = self.block.make_op("packed_conv2d", inputs, {"Output": [result.name]}, own)
        packed.line = conv.line
        self.block.place(packed, before=chain[-1])
        for op in chain:
            self.block.erase(op)
        self.taken |= dict.fromkeys(chain, self.flow.position[chain[-1]])

    def _is_spent(self, value: Value, last: Operator) -> bool:
        """Whether a convolution made the value, and its only other readers are packed ones that run earlier."""
        is_fresh = value.writer is not None and (value.writer in self.taken or value.writer.type == "conv2d")
        at = self.flow.position[last]
        others = [reader for reader in value.readers if reader is not last]
        is_temporary = self.writes[value.name] == 1 and value.name not in self.model.fetches
        return (
            is_fresh
            and is_temporary
            and all(r.type == "conv2d" and self.taken.get(r, at) < at for r in others)
        )

    def _chain(
        self, conv: Operator, inputs: dict[str, Any], attrs: dict[str, Any]
    ) -> tuple[list[Operator], Any]:
        """The ops that one packed op replaces, and their result. It adds them to `inputs` and `attrs`."""
        chain = [conv]
        result: Any = self.flow.outputs[conv]["Output"][0]
        read: list[Any] = [self.flow.inputs[conv]["Input"][0]]
        while (op := self._reader(result)) and all(self.flow.holds_until(value, op) for value in read):
            others = [
                value for slot in self.flow.inputs[op].values() for value in slot if value is not result
            ]
            is_early = not {"activation", "scale"} & attrs.keys()
            activation = _activation(op) if is_early else None
            if activation and (activation[0] == "relu" or "Residual" not in inputs):
                attrs["activation"], attrs["bounds"] = activation
            elif (
                op.type not in ("elementwise_add", "elementwise_mul") or len(others) != 1 or others[0] is None
            ):
                break
            elif (number := self._constant(others[0].name)) is not None and number.shape in ((), (1,)):
                factor, offset = (1, number.item()) if op.type == "elementwise_add" else (number.item(), 0)
                attrs["scale"] = attrs.get("scale", 1.0) * factor
                attrs["shift"] = attrs.get("shift", 0.0) * factor + offset
            elif op.type == "elementwise_add" and is_early and len(read) == 1 and _attrs(op)["axis"] == -1:
                inputs["Residual"], attrs["owns_residual"] = [others[0].name], self._is_spent(others[0], op)
                read.append(others[0])
            else:
                break
            chain.append(op)
            result = self.flow.outputs[op]["Out"][0]
        return chain, result
