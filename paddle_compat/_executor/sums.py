"""Letting the backward pass go on while gradients are summed over ranks."""

from typing import Any

from torch.fx import Graph, Node

from .._core.dtype import VarType
from .._core.ranks import ring_ranks
from .._fx.nodes import before, bound, op_at, op_nodes, op_type, results
from .._graph.dataflow import SUMS
from .._ops.collective import start_sum

#: How many sums for other ranks may be under way. Each holds its message until it is waited for.
_SENDS_IN_FLIGHT = 2


def overlap_sums(graph: Graph, taped: set[Node]) -> None:
    """A sum starts where it stands, and is waited for where its result is first read."""
    sends: list[Node] = []
    for node in [node for node in op_nodes(graph) if node not in taped and _overlaps(node)]:
        op, x = op_at(node), node.all_input_nodes[0]
        start = bound(
            start_sum,
            ring_id=op.attrs.get("ring_id", 0),
            root_id=op.attrs.get("root_id", 0) if op.type == "c_reduce_sum" else None,
            in_place=op_type(x) == "pack_bucket" and len(x.users) == 1,
        )
        started = before(node, start, x)
        node.target, node.args = wait, (started,)
        moved, readers = [node], list(node.users)
        if [op_type(reader) for reader in readers] == ["unpack_bucket"] and _gives_temporaries(readers[0]):
            moved += [readers[0], *results(readers[0]).values()]
            readers = [user for part in moved[2:] for user in part.users]
        if not op.output_arg_names:
            if len(sends) == _SENDS_IN_FLIGHT:
                started.prepend(sends.pop(0))
            sends.append(node)
        first = min(readers, default=graph.output_node())
        for each in moved:
            first.prepend(each)


def wait(started: tuple[object, Any]) -> object:
    started[1].wait()
    return started[0]


def _overlaps(node: Node) -> bool:
    if op_type(node) not in SUMS or not (op := op_at(node))._is_backward_op():
        return False
    var = op.block._var_recursive(op.inputs["X"][0])
    is_dense = var.type is VarType.LOD_TENSOR and not var.lod_level
    return is_dense and _gives_temporaries(node) and len(ring_ranks(op.attrs.get("ring_id", 0))) > 1


def _gives_temporaries(node: Node) -> bool:
    op = op_at(node)
    return not any(op.block._var_recursive(name).persistable for name in op.output_arg_names)
