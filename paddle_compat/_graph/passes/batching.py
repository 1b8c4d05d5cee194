"""Passes that replace many like ops with one: all-reduces of gradients, and parameter updates."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from ..._core import unique_name
from ..._core.dtype import VarType
from ..._ops import load_all
from ..block import Block
from ..dataflow import SUMS, Dataflow, values_in
from ..operator import Operator
from ..variable import Variable

BUCKET_BYTES = 32 * 2**20


def _batches(
    block: Block, key: Callable[[Operator], Hashable], size: Callable[[Operator], int], limit: float
) -> Iterator[list[Operator]]:
    """Runs of ops with one key that can all wait until the last of them. A key of None leaves an op alone."""
    flow = Dataflow(block.ops)
    # For each key: the ops so far, their size, and the position of the first op that must follow them.
    waiting: dict[Hashable, tuple[list[Operator], int, int]] = {}
    for op in flow.ops:
        if (kind := key(op)) is None:
            continue
        ops, total, deadline = waiting.get(kind, ([], 0, len(flow.ops)))
        if ops and (flow.position[op] >= deadline or total + size(op) > limit):
            yield ops
            ops, total, deadline = [], 0, len(flow.ops)
        ops.append(op)
        waiting[kind] = ops, total + size(op), min(deadline, _first_dependent(flow, op))
    yield from (ops for ops, _, _ in waiting.values())


def _first_dependent(flow: Dataflow, op: Operator) -> int:
    """The position of the first op that reads this op's results, or overwrites one of its variables."""
    results = list(values_in(flow.outputs[op]))
    later = [reader for value in results for reader in value.readers]
    later += [
        v.writer
        for value in (*results, *values_in(flow.inputs[op]))
        for v in flow.history[value.name]
        if v.writer
    ]
    return min(
        (at for other in later if (at := flow.position[other]) > flow.position[op]), default=len(flow.ops)
    )


def _replace(block: Block, old: list[Operator], new: list[Operator]) -> None:
    for op in new:
        op.attrs |= {name: old[-1].attrs[name] for name in ("op_role", "op_device") if name in old[-1].attrs}
        op.line = old[-1].line
        block.place(op, before=old[-1])
    for op in old:
        block.erase(op)


def bucket_layout(parts: Sequence[Variable]) -> dict[str, list[int]]:
    """The attributes with which `unpack_bucket` gives these variables back."""
    return {"ndims": [len(x.shape) for x in parts], "sizes": [size for x in parts for size in x.shape]}


def fuse_all_reduce(block: Block, bucket_bytes: int = BUCKET_BYTES) -> None:
    """Send dense gradients of one type in buckets. Sparse ones keep their own all-reduce."""
    differentiated = Dataflow(block.ops).grads

    def sent(op: Operator) -> Variable:
        return block._var_recursive(op.inputs["X"][0])

    def key(op: Operator) -> Hashable:
        if op.type not in SUMS or op in differentiated or op.attrs.get("use_model_parallel"):
            return None
        x = sent(op)
        if x.type is not VarType.LOD_TENSOR or x.lod_level or x._shape is None or -1 in x.shape:
            return None
        return op.type, x.dtype, *map(op.attrs.get, ("ring_id", "root_id", "op_role", "op_device"))

    for ops in list(_batches(block, key, lambda op: sent(op)._byte_size(), bucket_bytes)):
        if len(ops) > 1:
            inputs, outputs = [sent(op) for op in ops], [name for op in ops for name in op.output("Out")]
            bucket = Variable(block, name=unique_name.generate("bucket"), shape=[-1], dtype=inputs[0].dtype)
            new = [
                block.make_op("pack_bucket", {"X": inputs}, {"Out": bucket}),
                block.make_op(ops[0].type, {"X": bucket}, {"Out": bucket if outputs else None}, ops[0].attrs),
                block.make_op("unpack_bucket", {"Bucket": bucket}, {"Out": outputs}, bucket_layout(inputs)),
            ]
            _replace(block, ops, new if outputs else new[:2])


def fuse_optimizer_ops(block: Block) -> None:
    """Update all dense parameters that share an optimizer's settings with one `merged_*` op."""
    table = load_all()

    def key(op: Operator) -> Hashable:
        merged = table.get(f"merged_{op.type}")
        if merged is None or block._var_recursive(op.inputs["Grad"][0]).type is not VarType.LOD_TENSOR:
            return None
        lists = {slot.name for slot in merged.inputs if slot.many}
        shared = {slot: names for slot, names in op.inputs.items() if names and slot not in lists}
        attrs = {name: op.attrs.get(name, default) for name, default in table[op.type].attrs.items()}
        if shared.keys() - {slot.name for slot in merged.inputs}:
            return None
        if any(
            name not in merged.attrs and value != table[op.type].attrs[name] for name, value in attrs.items()
        ):
            return None
        dtype = block._var_recursive(op.inputs["Param"][0]).dtype
        return repr((op.type, sorted(op.inputs), shared, attrs, dtype, op.attrs.get("op_device")))

    for ops in list(_batches(block, key, lambda op: 0, 0)):
        if len(ops) > 1:
            merged = table[f"merged_{ops[0].type}"]
            single = {slot.name for slot in merged.inputs if not slot.many}
            inputs = {
                s: ops[0].inputs[s] if s in single else [op.inputs[s][0] for op in ops] for s in ops[0].inputs
            }
            outputs = {slot: [op.outputs[slot][0] for op in ops] for slot in ops[0].outputs}
            attrs = {name: value for name, value in ops[0].attrs.items() if name in merged.attrs}
            _replace(block, ops, [block.make_op(merged.type, inputs, outputs, attrs)])
