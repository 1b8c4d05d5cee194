"""Models and programs as `torch.fx.GraphModule`s."""

import os
from collections.abc import Sequence

import torch
from torch.fx import GraphModule

from .. import jit
from .._core.checks import check_type
from .._core.parameter import Trainable
from .._core.place import current_device
from .._executor.executor import Storage, uses_lod
from .._formats.models import Model, in_mode
from .._fx.lowering import lower
from .._fx.module import Lowered, inputs_of
from .._fx.standalone import finish_alone, hold_values
from .._graph.feeds import fetch_targets
from .._graph.program import Program
from .._graph.scope import global_scope
from .._graph.variable import Variable
from .._passes import Stage, passes_at
from .._passes.editor import Editor

__all__ = ["to_fx"]

Names = Sequence[Variable | str]


def to_fx(
    source: "str | os.PathLike[str] | jit.TranslatedLayer | Program",
    feeds: Names | None = None,
    fetches: Names | None = None,
) -> GraphModule:
    """A graph with a node for each op, of an exported model or of a program. It takes the feeds in order.

    A program's weights are those of the global scope, and share their memory.
    """
    if isinstance(source, Program):
        if feeds is None or fetches is None:
            raise TypeError("to_fx of a Program needs its feeds and fetches.")
        return _of_program(source, feeds, fetches)
    if feeds is not None or fetches is not None:
        raise TypeError("An exported model has its own feeds and fetches.")
    check_type(source, "source", (str, os.PathLike, jit.TranslatedLayer, Program))
    model = model_of(source if isinstance(source, jit.TranslatedLayer) else jit.load(os.fspath(source)))
    module = lower_model(model)
    finish_alone(module, hold_values(module), uses_lod(model.program))
    return module.eval()


def model_of(layer: jit.TranslatedLayer) -> Model:
    return Model(
        layer._programs["forward"], {name: getattr(layer, key)._t for name, key in layer._keys.items()}
    )


def lower_model(model: Model, training: bool = False) -> Lowered:
    """Its inputs after the feeds are the model's values, each in `meta["value"]`. It is ready for a tracer."""
    return lower_for_tracing(Model(in_mode(model.program, training), model.values), model.fetches)


def lower_for_tracing(model: Model, fetches: Sequence[str]) -> Lowered:
    block = model.program.global_block()
    module = lower(block, block.ops, model.feeds, fetches)
    for node in inputs_of(module)[len(model.feeds) :]:
        if node.meta["name"] in model.values:
            node.meta["value"] = model.values[node.meta["name"]]
    for each in passes_at(Stage.TRACE):
        each(Editor(module))
    return module


def _of_program(program: Program, feeds: Names, fetches: Names) -> Lowered:
    block, scope = program.global_block(), global_scope()
    fed, fetched = (
        [block.var(name).name for name in fetch_targets(block, list(x))[0]] for x in (feeds, fetches)
    )
    for prepare in program._before_run:
        prepare(scope)
    module, storage = lower(block, block.ops, fed, fetched), Storage(program, scope, current_device())
    trains = any(op._is_backward_op() or op._is_optimize_op() for op in block.ops)
    for node in inputs_of(module)[len(fed) :]:
        value = (storage.find if "unset" in node.meta else storage.load)(node.meta["name"])
        if isinstance(value, torch.Tensor):
            is_weight = isinstance(node.meta["var"], Trainable) and value.is_floating_point() and not trains
            learns = is_weight and not node.meta["var"].stop_gradient
            node.meta["value"] = torch.nn.Parameter(value.detach(), learns) if is_weight else value.detach()
    finish_alone(module, hold_values(module), uses_lod(program), connected=not trains)
    return module
