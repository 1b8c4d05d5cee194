"""The grad ops of a model whose results are derivatives, as those of a differential equation's solver are."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from .._graph.dataflow import Dataflow, is_derived_grad, seed_slot
from .._graph.operator import Operator
from .._graph.program import Program
from .._graph.tensor_attrs import supplied_attrs
from .._graph.variable import EMPTY, GRAD
from .._ops import find_op, ops

#: On a grad op that only we run, the position of its forward op in the block.
FORWARD_POSITION = "paddle_compat_forward"


class OwnGradient(partial[Any]):
    """The function of a `call_python` op that returns its last inputs as they are, with a gradient of its own."""


def drop_own_gradients(program: Program) -> None:
    """A file can't hold them, and a model that returns no derivative needs none."""
    for block in () if has_derivatives(program) else program.blocks:
        for op in [op for op in block.ops if isinstance(op.attrs.get("function"), OwnGradient)]:
            for source, target in zip(reversed(op.input("X")), reversed(op.output("Out"))):
                block.place(block.make_op("assign", {"X": source}, {"Out": target}), op)
            block.erase(op)


def has_derivatives(program: Program) -> bool:
    return any(is_derived_grad(op) for op in program._all_ops())


def derivative_ops(program: Program, feeds: Sequence[str], fetches: Sequence[str]) -> set[Operator]:
    """The backward ops that the results need."""
    flow = Dataflow([op for op in program.global_block().ops if not op._is_optimize_op()])
    return {op for op in flow.needed_for(fetches, (), feeds) if op._is_backward_op()}


def link_derivatives(program: Program) -> None:
    """Tie each grad op of a file to the forward op that it names by position."""
    for block in program.blocks:
        for index, op in enumerate(block.ops):
            if (position := op.attrs.pop(FORWARD_POSITION, None)) is None:
                continue
            is_earlier = type(position) is int and 0 <= position < index
            if not (is_earlier and op.type == f"{block.ops[position].type}_grad"):
                raise ValueError(f"the op {op.type} has no forward op at {position!r}")
            op.forward_id = block.ops[position].id


def as_forward_ops(grad: Operator, forward: Operator) -> bool:
    """Append the ordinary ops with which Paddle differentiates `forward`. Returns whether it has such."""
    block = grad.block
    if forward.type not in ("assign", "sum", "cast", "scale", "flip", "split"):
        return False
    entry = find_op(forward.type)
    if any(supplied_attrs(forward, entry)):
        return False
    attrs, var = entry.attrs | forward.attrs, block._var_recursive
    seeds: list[Any] = [
        ops.fill_any_like(var(result), value=0.0, dtype=-1) if seed == EMPTY else var(seed)
        for seed, result in zip(grad.input(seed_slot(forward, "Out")), forward.output("Out"))
    ]
    value = seeds[0]
    if forward.type == "cast":
        value = ops.cast(value, out_dtype=var(forward.input("X")[0]).dtype)
    elif forward.type == "scale":
        value = ops.scale(value, scale=attrs["scale"])
    elif forward.type == "flip":
        value = ops.flip(value, axis=attrs["axis"])
    elif forward.type == "split":
        value = ops.concat(seeds, axis=attrs["axis"])
    for name in grad.output("X" + GRAD):
        if name != EMPTY:
            block.place(block.make_op("assign", {"X": value}, {"Out": name}))
    return True
