"""Running passes on a block, whose list of ops then shows the result."""

from collections.abc import Iterable

import torch

from .._core.collector import collector_paused
from .._fx.module import inputs_of
from .._fx.write_back import lower_for_edits, write_back
from .._graph.block import Block
from . import passes_at
from .editor import Editor
from .matcher import Pass, Stage


@collector_paused()
def rewrite(block: Block, passes: Iterable[Pass], values: dict[str, torch.Tensor] | None = None) -> None:
    """`values` are a model's weights, on the CPU. They are left as those that the new ops read."""
    types = {op.type for op in block.ops}  # A pattern that names none may match any.
    if passes := [each for each in passes if not each.pattern.types or each.pattern.types & types]:
        module = lower_for_edits(block)
        for node in inputs_of(module):
            if values and node.meta["name"] in values:
                node.meta["value"] = values[node.meta["name"]]
        editor = Editor(module)
        for each in passes:
            each(editor)
        if editor.edits:
            write_back(module, block)
        if values is not None:
            values |= {x.meta["name"]: x.meta["value"] for x in inputs_of(module) if "value" in x.meta}
    if values is not None:
        read = {name for op in block.program._all_ops() for name in op.input_arg_names}
        for name in values.keys() - read:
            del values[name]


def asked_by(strategy: object) -> list[Pass]:
    """The fusions that a BuildStrategy switches on."""
    return [
        each
        for each in passes_at(Stage.PROGRAM)
        if any(all(getattr(strategy, option) for option in group.split()) for group in each.switches)
    ]
