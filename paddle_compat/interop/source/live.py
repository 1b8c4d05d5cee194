"""`to_source`: a Layer as torch source, with its own class and attribute names."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from ..._core.parameter import Trainable
from ..._core.tensor import Tensor
from ..._graph.operator import Operator
from ..._graph.program import name_scope
from ..._graph.variable import is_variable
from ..._ops import ops
from ...jit import TranslatedLayer, not_to_static
from ...jit.saving import as_specs, model_from, trace
from ...jit.static_function import StaticFunction
from ...jit.tracing import ConcreteProgram
from ...nn import Layer
from ..checking import Reference, first_line
from .building import Original, Trace, weight_of
from .nesting import checked_paths
from .statements import Frame, Scope
from .translating import PASSED_THROUGH
from .weights import Weight
from .writing import write_original

_MARK = "layer call "


class _Calls:
    """Labels each op with the calls of sublayers that are under way when it is recorded."""

    def __init__(self, model: Layer) -> None:
        self.paths = {id(layer): tuple(name.split(".")) for name, layer in model.named_sublayers()}
        self.layers = model.sublayers()
        self.frames: dict[str, Frame] = {}
        self.open: list[ExitStack] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        @not_to_static
        def enter(layer: Layer, inputs: object) -> None:
            label = f"{_MARK}{len(self.frames)}."
            self.frames[label] = Frame(self.paths[id(layer)], type(layer).__name__, len(self.frames))
            self.open.append(ExitStack())
            self.open[-1].enter_context(name_scope(label))

        @not_to_static
        def leave(layer: Layer, inputs: Sequence[Any], output: Any) -> object:
            with self.open.pop():
                if len(inputs) == 1 and output is inputs[0] and is_variable(output):
                    output = ops.assign(output)
                    output.op.attrs[PASSED_THROUGH] = True
            return output

        with ExitStack() as hooks:
            for layer in self.layers:
                hooks.callback(layer.register_forward_pre_hook(enter, prepend=True).remove)
                hooks.callback(layer.register_forward_post_hook(leave, always_call=True).remove)
            yield

    def scope_of(self, op: Operator) -> Scope:
        labels = (part.rpartition(".")[0] + "." for part in op.attrs.get("op_namescope", "").split("/"))
        return tuple(self.frames[label] for label in labels if label in self.frames)


@contextmanager
def _in_mode(model: Layer, is_training: bool) -> Iterator[None]:
    """Through the model's own `train`, which may keep some layers in evaluation."""
    before = [(layer, layer.training) for layer in model.sublayers(include_self=True)]
    try:
        model.train() if is_training else model.eval()
        yield
    finally:
        for layer, mode in before:
            layer.training = layer._twin.training = mode


def _traced(model: Layer, specs: Any) -> ConcreteProgram:
    """Anew, since a program that `to_static` kept has no labels."""
    if not isinstance(static := vars(model).get("forward") or model.forward, StaticFunction):
        return trace(model, specs)
    specs = specs or static._input_spec or as_specs(static.inputs)
    return trace(StaticFunction(static.dygraph_function, specs), specs)


def _weights(model: Layer, programs: Sequence[ConcreteProgram]) -> dict[str, Weight]:
    keys: dict[int, str] = {}
    for key, tensor in (*model.named_parameters(), *model.named_buffers()):
        keys.setdefault(id(tensor), key)
    captured: dict[str, Tensor] = {
        name: x for traced in programs for name, x in traced.main_program._captured.items()
    }
    paths, weights = checked_paths({name: keys.get(id(x)) for name, x in captured.items()}), {}
    for name, x in captured.items():
        weights[name] = weight_of(
            name, x._t, paths.get(name, (f"{name}\0",)), name in paths, isinstance(x, Trainable)
        )
        weights[name].is_frozen = bool(x.stop_gradient)
    return weights


def to_source(layer: Layer, input_spec: Sequence[Any] | None, folder: str | os.PathLike[str]) -> None:
    """Write `model.py` and `model.safetensors`, once they have given the Layer's results at several sizes.

    `input_spec` is as for `jit.save`. Code that depends on `training` is kept for both modes.
    """
    if not isinstance(layer, Layer):
        raise TypeError(f"to_source takes a Layer, not {type(layer).__name__}.")
    layer = layer._layers if type(layer).__name__ == "DataParallel" else layer
    calls, specs = _Calls(layer), as_specs(input_spec)
    with calls.watching(), _in_mode(layer, False):
        programs = [_traced(layer, specs)]
    try:
        with calls.watching(), _in_mode(layer, True):
            programs.append(_traced(layer, specs))
    except Exception as error:  # The model's own code, which may want labels in training.
        warnings.warn(
            f"In training mode the model can't be traced with these inputs ({first_line(error)}). "
            "So the source has its code for evaluation, in which train() still reaches dropout and batch norm.",
            stacklevel=2,
        )
    traces = [
        Trace(
            p.main_program.global_block(),
            [x.name for x in p.inputs],
            [x.name for x in p.outputs],
            calls.scope_of,
        )
        for p in programs
    ]
    kind = "" if isinstance(layer, TranslatedLayer) else type(layer).__name__
    reference = Reference(model_from(programs[0]))
    write_original(folder, Original(traces, _weights(layer, programs), kind, is_live=True), reference)
    if not reference.samples:
        warnings.warn(f"The source is not checked. {reference.why_unchecked.splitlines()[0]}", stacklevel=2)
