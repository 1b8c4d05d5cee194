"""Work that is done once, when a model is loaded: computing constants, and folding scales into convolutions."""

from typing import Any

import torch
from torch.fx import Node, map_arg

from .._core.dispatch import as_slots, plain
from .._core.place import CPUPlace, on_place
from .._fx.nodes import (
    attrs_of,
    call_at,
    call_of,
    dense_dtype,
    op_at,
    op_type,
    operands,
    overwrites,
    producer,
    readers,
    redirect,
    results,
)
from .editor import Editor
from .matcher import Chain, Pass, Stage

#: A constant may take this many more elements than those that it is computed from.
_GROWTH = 1 << 20
_AFFINE = "batch_norm elementwise_add elementwise_mul"


class Constants(Pass):
    name, order, stages, pattern = "constant_folding_pass", 10, Stage.LOAD, Chain("")

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        (node,) = match
        _fold_attributes(node, editor)
        call, made = call_at(node), results(node)
        given: list[Any] = list(map(editor.constant, node.all_input_nodes))
        if call.entry.impure or call.entry.overwritten or not made or any(x is None for x in given):
            return
        found = [value.meta["var"] for value in made.values()]
        if not all(dense_dtype(x) and len(editor.writers(x.meta["name"])) == 1 for x in made.values()):
            return
        if sum(var._byte_size() for var in found) > 8 * (_GROWTH + sum(x.numel() for x in given)):
            return
        if (slots := _computed(node, editor)) is None:
            return
        by_name = {slot.name: x if slot.many else [x] for slot, x in zip(call.outputs, slots)}
        if all(isinstance(by_name[slot][i], torch.Tensor) for slot, i in made):
            for (slot, i), value in made.items():
                redirect(value, editor.add_constant(op_at(node).block, value.meta["name"], by_name[slot][i]))
            editor.erase(node)


def _computed(node: Node, editor: Editor) -> list[Any] | None:
    """The op's results. None if it is random, or fails: a run will then say why."""
    call, before = call_at(node), torch.get_rng_state()
    function = call_of(call.type, attrs_of(node), call.one_axis, shares_lod=not call.entry.own_lod)
    try:
        with on_place(CPUPlace()), torch.no_grad():
            slots = as_slots(call.entry, function(*map_arg(node.args, editor.constant)))
    except Exception:
        slots = None
    is_random = not torch.equal(before, torch.get_rng_state())
    torch.set_rng_state(before)
    return None if is_random else slots


def _fold_attributes(node: Node, editor: Editor) -> None:
    """An attribute that constant tensors supply becomes a plain one."""
    for key, source in node.kwargs.items():
        if not isinstance(source, Node) or source.target is not plain or attrs_of(node).get("str_value"):
            continue
        if all(editor.constant(value) is not None for value in source.all_input_nodes):
            editor.fix_attr(node, key, source, plain(*map_arg(source.args, editor.constant)))


class ScalesIntoConvolutions(Pass):
    """A convolution takes over each following op that scales and shifts its channels by constants."""

    name, order, stages = "conv_bn_fuse_pass", 20, Stage.LOAD
    pattern = Chain("conv2d depthwise_conv2d", _AFFINE, then=_AFFINE)

    def check(self, match: list[Node], editor: Editor) -> bool:
        given = operands(match[0])
        weight = editor.constant(given["Filter"])
        if weight is None or weight.dtype not in (torch.float32, torch.float64) or given["Bias"]:
            return False
        steps = (_as_affine(node, earlier, editor, len(weight)) for earlier, node in zip(match, match[1:]))
        return attrs_of(match[0])["data_format"] != "NHWC" and all(steps)

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        conv, last = match[0], match[-1]
        weight: Any = editor.constant(operands(conv)["Filter"])
        scale = torch.ones(len(weight), dtype=torch.float64, device=weight.device)
        shift = torch.zeros_like(scale)
        for earlier, node in zip(match, match[1:]):
            factor, offset = _as_affine(node, earlier, editor, len(weight)) or (1.0, 0.0)
            scale, shift = scale * factor, shift * factor + offset
        slot, inputs = call_at(last).outputs[0].name, operands(conv)
        for own, value in (("Filter", weight * scale.reshape(-1, 1, 1, 1)), ("Bias", shift)):
            name = f"{op_at(last).output(slot)[0]}@{own}"
            inputs[own] = editor.add_constant(op_at(conv).block, name, value.detach().to(weight.dtype))
        editor.add(last, call_at(conv).type, inputs, {"Output": [(last, slot)]}, op_at(conv).attrs)
        editor.erase(*match)


def _as_affine(node: Node, earlier: Node, editor: Editor, channels: int) -> tuple[Any, Any] | None:
    """The factor and offset for each channel, if that is all that the op does to the earlier one's result."""
    others = {slot: x for slot, x in operands(node).items() if x and producer(x) is not earlier}
    given = {slot: value.double() for slot, x in others.items() if (value := editor.constant(x)) is not None}
    attrs = attrs_of(node)
    if not given or len(given) != len(others):
        return None
    if op_type(node) == "batch_norm":
        is_alone = not any(readers(value) for (slot, _), value in results(node).items() if slot != "Y")
        if overwrites(node) or not is_alone or "X" in given or attrs["data_layout"] == "NHWC":
            return None
        scale = given.get("Scale", 1.0) * torch.rsqrt(given["Variance"] + attrs["epsilon"])
        return scale, given.get("Bias", 0.0) - given["Mean"] * scale
    (value,) = given.values()
    before = 4 - value.ndim if attrs["axis"] == -1 else attrs["axis"]
    shape = [1] * before + list(value.shape) + [1] * (4 - before - value.ndim)
    if shape not in ([1, channels, 1, 1], [1, 1, 1, 1]):
        return None
    return (1.0, value.flatten()) if op_type(node) == "elementwise_add" else (value.flatten(), 0.0)
