"""Splitting a differentiated program by its ops' device tags, and keeping this rank's section."""

from dataclasses import dataclass
from typing import Any

from ...._core import ranks
from ...._core.errors import at_user_line
from ...._core.parameter import Trainable
from ...._graph.block import Block
from ...._graph.dataflow import Dataflow, Value, values_in
from ...._graph.operator import Operator, OpRole
from ...._graph.program import Program

#: The stage of an op that every stage runs for itself.
ALL = -1


def _tag(op: Operator) -> int | None:
    index = op.attrs.get("op_device", "").partition(":")[2]
    return ALL if index == "all" else int(index) if index else None


class Layout:
    """Which ranks hold which stages. Consecutive ranks form one pipeline, and the pipelines are replicas."""

    def __init__(self, block: Block) -> None:
        self.stages = max((_tag(op) or 0 for op in block.ops), default=0) + 1
        world = ranks.world_size()
        if world % self.stages:
            message = (
                f"A pipeline of {self.stages} stages needs a multiple of {self.stages} ranks, not {world}."
            )
            raise ValueError(at_user_line(message))
        self.replicas = world // self.stages
        replica, self.stage = divmod(ranks.rank(), self.stages)
        pipelines = [range(first, first + self.stages) for first in range(0, world, self.stages)]
        # NCCL orders all messages of a group, so each direction has its own.
        self.stage_ring, self.down_ring, self.up_ring = (
            [ranks.new_ring(pipeline) for pipeline in pipelines][replica] for _ in range(3)
        )
        self.replica_ring = [ranks.new_ring(range(s, world, self.stages)) for s in range(self.stages)][
            self.stage
        ]


@dataclass
class Section:
    program: Program
    #: This stage's parameters, with their gradients.
    pairs: list[Any]
    #: Forward values only go to later stages and gradients to earlier ones, so the phases may interleave.
    is_one_way: bool
    shares_parameters: bool
    has_idle_stage: bool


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


def split(main: Program, startup: Program, pairs: list[Any], layout: Layout) -> Section:
    """This rank's ops, with a send or receive for each computed value that crosses between stages."""
    whole = main.global_block()
    flow = Dataflow(whole.ops)
    stages = _assign_stages(whole, flow)

    def users(value: Value) -> set[int]:
        found = {stages[op] for op in value.readers}
        return set(range(layout.stages)) if ALL in found else found

    holders = {
        p.name: users(flow.history[p.name][0]) for p in whole.all_parameters() if p.name in flow.history
    }
    wanted = {flow.latest(grad.name): holders[parameter.name] for parameter, grad in pairs}
    program = main._copy(lambda op: op.block is not whole)
    block, is_one_way = program.global_block(), True
    for op in flow.ops:
        if stages[op] in (ALL, layout.stage):
            block.adopt(op)
        for value in values_in(flow.outputs[op]) if stages[op] != ALL else ():
            for target in sorted((users(value) | wanted.get(value, set())) - {stages[op]}):
                is_one_way &= (target < stages[op]) == op._is_backward_op()
                _cross(block, op, value.name, stages[op], target, layout)

    foreign = {name for name, found in holders.items() if layout.stage not in found}
    for name in foreign:
        block._remove_var(name)
        # Their initializers still run, so that a seed gives the weights that it gives in one process.
        if name in startup.global_block().vars:
            startup.global_block().vars[name].persistable = False
    own = [(block.var(p.name), block.var(grad.name)) for p, grad in pairs if p.name not in foreign]
    trained = [holders[parameter.name] for parameter, _ in pairs]
    is_shared = any(len(found) > 1 for found in trained)
    return Section(program, own, is_one_way, is_shared, len(set().union(*trained)) < layout.stages)


def _cross(block: Block, writer: Operator, name: str, source: int, target: int, layout: Layout) -> None:
    var = block.var(name)
    if var.lod_level or var._meta.is_array:
        raise NotImplementedError(f"{name!r} has LoD or is a tensor array, so it can't cross between stages.")
    attrs = {
        "op_role": writer.attrs["op_role"] & OpRole.Backward,
        "ring_id": layout.down_ring if source < target else layout.up_ring,
    }
    if layout.stage == source:
        block.place(block.make_op("send_v2", {"X": name}, {}, {**attrs, "peer": target})).line = writer.line
    elif layout.stage == target:
        attrs |= {"peer": source, "dtype": var.dtype, "out_shape": list(var.shape)}
        block.place(block.make_op("recv_v2", {}, {"Out": name}, attrs)).line = writer.line
