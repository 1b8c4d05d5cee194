"""Splitting a differentiated program by its ops' device tags, and keeping this rank's section."""

from dataclasses import dataclass
from typing import Any

from ...._core.parameter import Trainable
from ...._graph.block import Block
from ...._graph.dataflow import Dataflow, Value, values_in
from ...._graph.operator import Operator, OpRole
from ...._graph.program import Program
from ..grid import Grid

#: The stage of an op that every stage runs for itself.
ALL = -1


def _tag(op: Operator) -> int | None:
    index = op.attrs.get("op_device", "").partition(":")[2]
    return ALL if index == "all" else int(index) if index else None


def stage_count(block: Block) -> int:
    return max([0, *(_tag(op) or 0 for op in block.ops)]) + 1


@dataclass
class Section:
    program: Program
    #: This stage's parameters, with their gradients.
    pairs: list[Any]
    #: Forward values only go to later stages and gradients to earlier ones, so the phases may interleave.
    is_one_way: bool
    #: The parameters that several stages hold, each with the first of those stages.
    shared: dict[str, int]
    #: Each pair of stages of which the first sends to the second, in the same order on every rank.
    links: list[tuple[int, int]]


def _assign_stages(block: Block, flow: Dataflow) -> dict[Operator, int]:
    """An untagged op goes where its inputs are, or, if it reads a parameter, with the next tagged op."""
    stages: dict[Operator, int] = {}
    for position, op in enumerate(flow.ops):
        inputs = list(values_in(flow.inputs[op]))
        sources = {stages[value.writer] for value in inputs if value.writer} - {ALL}
        if op in flow.forward:
            stages[op] = stages[flow.forward[op]]
        elif (tag := _tag(op)) is not None:
            stages[op] = tag
        elif sources:
            stages[op] = min(sources) if op._is_backward_op() else max(sources)
        elif any(isinstance(block._find_var_recursive(value.name), Trainable) for value in inputs):
            stages[op] = next((tag for later in flow.ops[position:] if (tag := _tag(later)) is not None), 0)
        else:
            stages[op] = ALL
    return stages


def split(main: Program, startup: Program, pairs: list[Any], grid: Grid) -> Section:
    """This rank's ops, with a send or receive for each computed value that crosses between stages."""
    whole = main.global_block()
    flow = Dataflow(whole.ops)
    stages = _assign_stages(whole, flow)

    def users(value: Value) -> set[int]:
        found = {stages[op] for op in value.readers}
        return set(range(grid.stages)) if ALL in found else found

    holders = {
        p.name: users(flow.history[p.name][0]) for p in whole.all_parameters() if p.name in flow.history
    }
    wanted = {flow.latest(grad.name): holders[parameter.name] for parameter, grad in pairs}
    program = main._copy(lambda op: op.block is not whole)
    block, is_one_way = program.global_block(), True
    links: set[tuple[int, int]] = set()
    for op in flow.ops:
        if stages[op] in (ALL, grid.stage):
            block.adopt(op)
        for value in values_in(flow.outputs[op]) if stages[op] != ALL else ():
            for target in sorted((users(value) | wanted.get(value, set())) - {stages[op]}):
                is_one_way &= (target < stages[op]) == op._is_backward_op()
                links.add((stages[op], target))
                _cross(block, op, value.name, stages[op], target, grid)

    foreign = {name for name, found in holders.items() if grid.stage not in found}
    for name in foreign:
        block._remove_var(name)
        # Their initializers still run, so that a seed gives the weights that it gives in one process.
        if name in startup.global_block().vars:
            startup.global_block().vars[name].persistable = False
    own = [(block.var(p.name), block.var(grad.name)) for p, grad in pairs if p.name not in foreign]
    shared = {name: min(found) for name, found in holders.items() if len(found) > 1}
    return Section(program, own, is_one_way, shared, sorted(links))


def _cross(block: Block, writer: Operator, name: str, source: int, target: int, grid: Grid) -> None:
    var = block.var(name)
    if var.lod_level or var._meta.is_array:
        raise NotImplementedError(f"{name!r} has LoD or is a tensor array, so it can't cross between stages.")
    attrs = {
        "op_role": writer.attrs["op_role"] & OpRole.Backward,
        "ring_id": grid.ring_between(source, target),
    }
    if grid.stage == source:
        block.place(block.make_op("send_v2", {"X": name}, {}, {**attrs, "peer": target})).line = writer.line
    elif grid.stage == target:
        attrs |= {"peer": source, "dtype": var.dtype, "out_shape": list(var.shape)}
        block.place(block.make_op("recv_v2", {}, {"Out": name}, attrs)).line = writer.line
