"""A lowered graph as a module that holds its own weights, and whose source shows the ops' attributes."""

import math
import re
from collections.abc import Mapping
from keyword import iskeyword
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx import node as fx_node

from .._core.op_table import parameter_name
from .finishing import Finish, close, first_step
from .module import inputs_of
from .nodes import before, call_at, call_of, identifier, kept_if_impure, op_nodes

_PLAIN_TEXT = re.compile(r"[\w ,.>@/-]{0,80}", re.ASCII)
_LONGEST_LIST = 32


def hold_values(module: GraphModule) -> dict[str, Node]:
    """The inputs that have a `meta["value"]` become parameters and buffers. Gives the `get_attr` node of each."""
    first, others = first_step(module), inputs_of(module)[module.meta["feeds"] :]
    held = {node.meta["name"]: node for node in others if "value" in node.meta}
    for name, node in held.items():
        node.op, node.target = "get_attr", add_value(module, name, node.meta.pop("value"))
        first.prepend(node)
    close(module, [node for node in others if node.op == "placeholder"])
    return held


def add_value(module: torch.nn.Module, name: str, value: torch.Tensor) -> str:
    """Register it under a name as near to its own as a module allows."""
    key = re.sub(r"^(?=\d|$)", "_", identifier(name))
    while hasattr(module, key) or iskeyword(key):
        key += "_"
    if isinstance(value, torch.nn.Parameter):
        module.register_parameter(key, value)
    else:
        module.register_buffer(key, value)
    return key


@fx_node.has_side_effect
def write_buffers(buffers: list[torch.Tensor], values: list[torch.Tensor]) -> None:
    """A value may be a view of one of the buffers, so all are copied first."""
    for buffer, value in zip(buffers, [value.detach().clone() for value in values]):
        buffer.detach().copy_(value)


def finish_alone(module: GraphModule, held: Mapping[str, Node], lod: bool, connected: bool = True) -> None:
    """Make it runnable, with no scope. It changes the `held` values last, and gives one result or a tuple."""
    stored: dict[str, Node] = {}
    Finish(lod, connected)(module, store=lambda value: stored.update({value.meta["name"]: value}))
    output: Any = module.graph.output_node()
    if changed := [name for name in stored if name in held]:
        before(output, write_buffers, [held[name] for name in changed], [stored[name] for name in changed])
    output.args = (output.args[0][0] if len(output.args[0]) == 1 else tuple(output.args[0]),)
    spell_out(module)


def spell_out(module: GraphModule) -> None:
    """Move plain attributes from the targets to the nodes' keywords, leaving out defaults. It recompiles."""
    for part in reversed([part for part in module.modules() if isinstance(part, GraphModule)]):
        for node in op_nodes(part.graph):
            call = call_at(node)
            if not call.is_grad:
                given = {k: v for k, v in call.keywords.items() if not _is_same(v, call.entry.attrs[k])}
                shown = {parameter_name(k): v for k, v in given.items() if _is_literal(v)}
                hidden = {k: v for k, v in given.items() if not _is_literal(v)}
                node.target = kept_if_impure(call_of(call.type, hidden, call.one_axis, call.shares_lod))
                node.kwargs = shown | node.kwargs
        part.recompile()


def _is_same(value: object, default: object) -> bool:
    return default is not None and _is_literal(value) and repr(value) == repr(default)


def _is_literal(value: object) -> bool:
    if isinstance(value, list | tuple) and type(value) in (list, tuple):
        return len(value) <= _LONGEST_LIST and all(map(_is_literal, value))
    if type(value) is str:
        return bool(_PLAIN_TEXT.fullmatch(value))
    return value is None or type(value) in (bool, int) or (type(value) is float and math.isfinite(value))
