"""Sharding: each parameter lives on one rank of a ring, which lends it to the others as they need it.

A parameter is never cut, so that any optimizer works, also one that takes a weight's norm.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..._core import ranks, unique_name
from ..._core.dtype import FLOAT, TO_TORCH, VarType
from ..block import Block
from ..dataflow import Dataflow, Value, values_in
from ..operator import Operator, OpRole
from ..shapes import KEEP_ONE_AXIS
from ..variable import Variable, bucket_layout

#: Their grad ops can take a weight by name. Other ops keep it on their tapes until the backward pass.
_RELEASING = ("matmul_v2", "cast")


def assign_owners(parameters: Sequence[Variable], count: int) -> dict[str, int]:
    """Largest first, each goes to the rank that has the fewest bytes so far."""
    loads, owners = [0] * count, {}
    for parameter in sorted(parameters, key=lambda parameter: -parameter._byte_size()):
        owners[parameter.name] = owner = loads.index(min(loads))
        loads[owner] += parameter._byte_size()
    return owners


def lend_parameters(block: Block, owners: Mapping[str, int], ring_id: int, segment_bytes: float) -> None:
    """Broadcast parameters a segment at a time, ahead of their readers, and drop those that others own."""
    _Lending(block, owners, ring_id, segment_bytes).run()


def _rename(op: Operator, old: str, new: str) -> None:
    op._rename_input(old, new)
    for inner in op.sub_block.ops if op.sub_block else ():
        _rename(inner, old, new)


class _Lending:
    def __init__(self, block: Block, owners: Mapping[str, int], ring_id: int, segment_bytes: float) -> None:
        self.block, self.owners, self.ring_id, self.segment_bytes = block, owners, ring_id, segment_bytes
        self.index = ranks.ring_ranks(ring_id).index(ranks.rank())
        self.flow = Dataflow([op for op in block.ops if not op._is_optimize_op()])
        #: Grad ops that go on using what their forward ops read.
        self.linked = dict(self.flow.forward)

    def run(self) -> None:
        self._release_after_forward()
        readers = [op for op in self.block.ops if not op._is_optimize_op() and op not in self.linked]
        backward = [op for op in readers if op._is_backward_op()]
        again = {name for op in backward for name in op.input_arg_names}
        self._lend([op for op in readers if not op._is_backward_op()], "@BroadCast", again)
        self._lend(backward, "@BroadCast@Backward", again)
        for name, owner in self.owners.items():
            if owner != self.index:
                self.block._remove_var(name)

    def _cast_of_parameter(self, value: Value) -> Operator | None:
        cast = value.writer
        is_plain = cast is not None and cast.type == "cast" and not cast._is_backward_op()
        return cast if cast and is_plain and cast.inputs["X"][0] in self.owners else None

    def _can_release(self, grad: Operator, forward: Operator) -> bool:
        if forward.type not in _RELEASING or forward._is_backward_op() or forward.attrs.get(KEEP_ONE_AXIS):
            return False
        variables = [self.block._var_recursive(value.name) for value in values_in(self.flow.inputs[grad])]
        inputs = list(values_in(self.flow.inputs[forward]))
        return (
            grad not in self.flow.grads
            and all(var.type is VarType.LOD_TENSOR and TO_TORCH[var.dtype] in FLOAT for var in variables)
            and all(self.flow.holds_until(value, grad) for value in inputs)
            and any(value.name in self.owners or self._cast_of_parameter(value) for value in inputs)
        )

    def _release_after_forward(self) -> None:
        """Make the backward pass read weights by name, and cast them again, so that it keeps no forward copy."""
        for grad, forward in self.flow.forward.items():
            if self._can_release(grad, forward):
                grad.forward_id = None
                del self.linked[grad]
        recast: dict[Value, str] = {}
        for op in self.flow.ops:
            for value in values_in(self.flow.inputs[op]) if op._is_backward_op() else ():
                if op not in self.linked and (cast := self._cast_of_parameter(value)):
                    if value not in recast:
                        recast[value] = self._twin(value.name, unique_name.generate(f"{value.name}@Backward"))
                        self._add(op, "cast", cast.inputs, {"Out": recast[value]}, cast.attrs)
                    _rename(op, value.name, recast[value])

    def _twin(self, name: str, new_name: str) -> str:
        var = self.block.var(name)
        return Variable(self.block, name=new_name, shape=var.shape, dtype=var.dtype).name

    def _add(self, before: Operator, type: str, inputs: Any, outputs: Any, attrs: Any = None) -> None:
        role = OpRole.Backward if before._is_backward_op() else OpRole.Forward
        op = self.block.make_op(type, inputs, outputs, {**(attrs or {}), "op_role": int(role)})
        self.block.place(op, before).line = before.line

    def _segments(self, ops: list[Operator]) -> Iterator[tuple[Operator, list[str]]]:
        """Runs of parameters in the order of first use, each with the op that needs the first of them."""
        first_readers: dict[str, Operator] = {}
        for op in ops:
            for name in filter(self.owners.__contains__, op.input_arg_names):
                first_readers.setdefault(name, op)
        names: list[str] = []
        total = 0
        for name in first_readers:
            size = self.block.var(name)._byte_size()
            if names and total + size > self.segment_bytes:
                yield first_readers[names[0]], names
                names, total = [], 0
            names, total = [*names, name], total + size
        if names:
            yield first_readers[names[0]], names

    def _lend(self, ops: list[Operator], suffix: str, lent_again: set[str]) -> None:
        for first, names in list(self._segments(ops)):
            # A bucket lives as long as any of its parts, so weights that are soon dropped go apart.
            buckets = defaultdict(list)
            for name in names:
                buckets[self.owners[name], self.block.var(name).dtype, name in lent_again].append(name)
            for (root, dtype, _), members in buckets.items():
                self._broadcast(first, members, root, dtype, suffix)
        for op in ops:
            for name in {
                name for name in op.input_arg_names if self.owners.get(name, self.index) != self.index
            }:
                for reader in (op, *(grad for grad in self.flow.grads.get(op, ()) if grad in self.linked)):
                    _rename(reader, name, name + suffix)

    def _broadcast(self, before: Operator, names: list[str], root: int, dtype: VarType, suffix: str) -> None:
        parameters = [self.block.var(name) for name in names]
        size = sum(parameter._byte_size() for parameter in parameters) // TO_TORCH[dtype].itemsize
        bucket = Variable(self.block, name=unique_name.generate("bucket"), shape=[size], dtype=dtype)
        if root == self.index:
            self._add(before, "pack_bucket", {"X": names}, {"Out": bucket})
        else:
            self._add(before, "empty", {}, {"Out": bucket}, {"shape": [size], "dtype": dtype})
        self._add(
            before, "c_broadcast", {"X": bucket}, {"Out": bucket}, {"ring_id": self.ring_id, "root": root}
        )
        if root != self.index:
            copies = [self._twin(name, name + suffix) for name in names]
            self._add(before, "unpack_bucket", {"Bucket": bucket}, {"Out": copies}, bucket_layout(parameters))
