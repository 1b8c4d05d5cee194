"""From a program to the functions of a module, and the places of its weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import torch

from ..._core.collector import collector_paused
from ..._formats.models import Model
from ..._fx.lowering import lower
from ..._graph.block import Block
from ..._graph.operator import Operator
from ..._graph.variable import StaticParameter
from ..._ops import load_all
from ..checking import ConversionError
from ..samples import LENGTHS
from . import stand_ins
from .expressions import Value, as_code, call, code, replaced
from .flow import CONTROL
from .nesting import Labelled, add_lists, checked_paths, infer_scopes, ops_in
from .sites import Copied, Input, Site
from .statements import Body, Function, Scope, Store
from .tidying import with_joined_branches, without_dead
from .translating import Translator, declared
from .weights import Layers, Placement, Weight

Details = Mapping[str, Mapping[str, object]]


@dataclass
class Trace:
    """The model's ops in one mode."""

    block: Block
    feeds: Sequence[str]
    fetches: Sequence[str]
    #: None if only the weights' names tell which layer an op belongs to.
    scope_of: Callable[[Operator], Scope] | None


@dataclass
class Original:
    #: For evaluation, and perhaps for training.
    traces: list[Trace]
    weights: dict[str, Weight]
    #: Its class.
    kind: str = ""
    is_live: bool = False
    #: The positions of the results that are followed by their sequences' lengths.
    sequence_results: list[int] = field(default_factory=list)


def weight_of(
    name: str, value: torch.Tensor, path: tuple[str, ...], is_exact: bool, is_parameter: bool
) -> Weight:
    value = value.detach().cpu()
    is_parameter = is_parameter and (value.is_floating_point() or value.is_complex())
    return Weight(
        name,
        tuple(value.shape),
        value.dtype,
        name=name,
        value=value,
        path=path,
        is_exact=is_exact,
        is_parameter=is_parameter,
    )


def from_file(model: Model, details: Details) -> Original:
    block = model.program.global_block()
    paths = checked_paths(
        {name: details[name].get("structured_name") for name in model.values if name in details}
    )
    labelled = None if paths else Labelled(block, model.values)
    # From 2.1, a file says which of its tensors are parameters.
    says = any(isinstance(block.vars.get(name), StaticParameter) for name in model.values)
    weights = {}
    for name, value in model.values.items():
        is_parameter = not says or isinstance(block.vars.get(name), StaticParameter)
        is_parameter = is_parameter and not name.startswith(("eager_tmp", "generated_tensor"))
        home = labelled.homes.get(name, ()) if labelled else ()
        weights[name] = weight_of(
            name, value, paths.get(name, (*home, f"{name}\0")), name in paths, is_parameter
        )
    scope_of = (lambda op: labelled.scopes.get(op, ())) if labelled else None
    return Original([Trace(block, model.feeds, model.fetches, scope_of)], weights)


def _mark_states(trace: Trace, weights: Mapping[str, Weight], is_live: bool) -> None:
    """A tensor that the model writes to, or that takes no gradient, is a buffer."""
    learns = set()
    for op in ops_in(trace.block):
        if (entry := load_all().get(op.type)) is None or op.sub_block:
            continue
        in_place = {name for slot in entry.overwritten for name in op.input(slot)}
        if (
            "quantize" in op.type and op.attrs.get("is_test") and not is_live
        ):  # It gives back the scale that it took.
            in_place |= set(op.input_arg_names)
        for name in weights.keys() & set(op.output_arg_names) - in_place:
            weights[name].is_state = True
        slots = (
            [slot.name for slot in entry.inputs if slot.name not in entry.no_grad]
            if entry.differentiable
            else []
        )
        learns |= {name for slot in slots for name in op.input(slot)}
    for name, weight in weights.items():
        weight.learns |= name in learns


def _function(trace: Trace, original: Original, site: Site) -> Function:
    block, weights = trace.block, original.weights
    has_lod = bool(original.sequence_results) or any(var.lod_level for var in block.program.list_vars())
    translator = Translator(site, weights, trace.scope_of or (lambda _: ()), CONTROL, has_lod)
    parameters: list[Value] = []
    feeds: list[Input] = []
    for var in map(block.var, trace.feeds):
        parameters.append(value := declared(var))
        value.hint = var.name
        if var.lod_level:
            parameters.append(Value(var.name + LENGTHS, (-1,), torch.int64))
            value = site.tensor(
                code("{}({}, {})", Copied(stand_ins.sequences), *parameters[-2:]), value, var.name
            )
            translator.holding_offsets(value)
        feeds.append(value)
    written = {name for op in block.ops for name in op.output_arg_names}
    states = [name for name, weight in weights.items() if weight.is_state and name in written]
    results = translator.run(lower(block, block.ops, trace.feeds, [*trace.fetches, *states]), feeds)
    site.scope = ()
    if None in results[: len(trace.fetches)]:
        raise ConversionError(
            f"Nothing in the model computes its result {trace.fetches[results.index(None)]!r}."
        )
    # A buffer's old value is taken before any gets a new one.
    results = [site.tensor(x, x) if isinstance(x, Weight) and x.is_state else x for x in results]
    for name, latest in zip(states, results[len(trace.fetches) :]):
        site.add(Store(weights[name], call(".detach", latest)))
    lengths = [translator.with_offsets(results[i]) for i in original.sequence_results]
    returned = [
        *results[: len(trace.fetches)],
        *(code("{}({})", Copied(stand_ins.sequence_lengths), x) for x in lengths),
    ]
    body = Body(site.body.statements, [*map(as_code, returned)])
    return Function(parameters, without_dead(with_joined_branches(without_dead(body))))


@collector_paused()
def build(original: Original, is_strict: bool = False) -> tuple[list[Function], Layers, Placement]:
    """A function for each of the model's modes, in which each statement knows its layer."""
    layers = Layers()
    for trace in original.traces:
        _mark_states(trace, original.weights, original.is_live)
    for weight in original.weights.values():
        weight.is_parameter &= not weight.is_state and (weight.learns or original.is_live)
    functions = [
        _function(trace, original, Site(layers, bool(mode), is_strict, original.is_live))
        for mode, trace in enumerate(original.traces)
    ]
    placement = layers.placed(leaf for function in functions for leaf in function.body.reads())
    for function, trace in zip(functions, original.traces):
        function.body = function.body.rewritten(lambda part: replaced(part, placement.codes))
        (add_lists if trace.scope_of else infer_scopes)(function.body)
    return functions, layers, placement
