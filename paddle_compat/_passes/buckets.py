"""Sending dense gradients of one type in buckets. Sparse ones keep their own all-reduce."""

from collections.abc import Hashable

from torch.fx import Node

from .._core import unique_name
from .._core.dtype import VarType
from .._fx.nodes import grads_of, op_at, op_type
from .._graph.dataflow import SUMS
from .._graph.variable import Variable, bucket_layout
from .editor import Editor
from .matcher import Batch, Pass, Stage


def _sent(node: Node) -> Variable:
    return op_at(node).block._var_recursive(op_at(node).inputs["X"][0])


class Buckets(Pass):
    name, order, stages, pattern = "fuse_all_reduce", 60, Stage.PROGRAM, Batch(" ".join(SUMS))
    communicates = True
    switches, options = ("fuse_all_reduce_ops",), {"max_memory_size": 32 * 2**20}

    def key(self, node: Node) -> Hashable:
        op = op_at(node)
        if op_type(node) not in SUMS or grads_of(node) or op.attrs.get("use_model_parallel"):
            return None
        x = _sent(node)
        if x.type is not VarType.LOD_TENSOR or x.lod_level or x._shape is None or -1 in x.shape:
            return None
        return op.type, x.dtype, *map(op.attrs.get, ("ring_id", "root_id", "op_role", "op_device"))

    def room(self, node: Node) -> float:
        return float(_sent(node)._byte_size() / max(self.options["max_memory_size"], 1))

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        last, op, parts = match[-1], op_at(match[0]), list(map(_sent, match))
        bucket = unique_name.generate("bucket")
        Variable(op.block, name=bucket, shape=[-1], dtype=parts[0].dtype)
        sent = [node.all_input_nodes[0] for node in match]
        packed = editor.add(last, "pack_bucket", {"X": sent}, {"Out": [bucket]})
        is_kept = any(op_at(node).output("Out") for node in match)
        summed = editor.add(last, op.type, {"X": packed}, {"Out": [bucket]} if is_kept else {}, op.attrs)
        if is_kept:
            outputs = {"Out": [(node, "Out") for node in match]}
            editor.add(last, "unpack_bucket", {"Bucket": summed}, outputs, bucket_layout(parts))
        editor.erase(*match)
