"""Paddle saves a StaticRNN as one `recurrent` op. It is read as the `while` loop that ours builds."""

from collections.abc import Iterator, Sequence
from itertools import count

from .._core.dtype import VarType
from .._graph.block import Block
from .._graph.operator import Operator
from .._graph.program import Program
from .._graph.variable import Variable


def expand_static_rnns(program: Program) -> None:
    """A program with gradients for them stays as it is, and is refused by the ops' names."""
    ops = program._all_ops()
    if any(op.type == "recurrent_grad" for op in ops):
        return
    taken = {var.name for var in program.list_vars()}
    names = (name for n in count() if (name := f"static_rnn_step_{n}") not in taken)
    for op in ops:
        if op.type == "recurrent" and op.sub_block and not op.attrs.get("reverse"):
            _expand(op, op.sub_block, names)
        elif op.type == "rnn_memory_helper":
            op.block.place(op.block.make_op("assign", op.inputs, op.outputs), op)
            op.block.erase(op)


def _expand(op: Operator, body: Block, names: Iterator[str]) -> None:
    """In the body, a whole sequence's name stands for one step of it."""
    outer, steps = op.block, body.ops
    before: list[Operator] = []
    first: list[Operator] = []
    last: list[Operator] = []
    after: list[Operator] = []

    def new(shape: Sequence[int], dtype: VarType, kind: VarType = VarType.LOD_TENSOR) -> Variable:
        return Variable(outer, kind, next(names), shape=shape, dtype=dtype)

    def add(
        to: list[Operator], type: str, out: Variable, inputs: dict[str, Variable], **attrs: object
    ) -> None:
        to.append((outer if to is before or to is after else body).make_op(type, inputs, {"Out": out}, attrs))

    step, length, going = new([1], VarType.INT64), new([1], VarType.INT64), new([1], VarType.BOOL)
    add(before, "fill_constant", step, {}, shape=[1], value=0.0, dtype=VarType.INT64)
    for name in dict.fromkeys(op.input("inputs")):
        row = body._rename_var(name, next(names))
        rows = new(row.shape, row.dtype, VarType.LOD_TENSOR_ARRAY)
        add(before, "rows_to_array", rows, {"X": outer._var_recursive(name)})
        add(first, "read_from_array", row, {"X": rows, "I": step})
    if not first:
        raise ValueError("a recurrent op has no input")
    add(before, "lod_array_length", length, {"X": rows})
    states = op.input("initial_states"), op.attrs["ex_states"], op.attrs["states"]
    for start, seen, updated in zip(*states, strict=True):
        carried = new(body.var(seen).shape, body.var(seen).dtype)
        add(before, "assign", carried, {"X": outer._var_recursive(start)})
        add(first, "assign", body.var(seen), {"X": carried})
        add(last, "assign", carried, {"X": body.var(updated)})
    for name in op.output("outputs"):
        row = body._rename_var(name, next(names))
        rows = new(row.shape, row.dtype, VarType.LOD_TENSOR_ARRAY)
        add(last, "write_to_array", rows, {"X": row, "I": step, "Array": rows})
        add(after, "tensor_array_to_tensor", outer._var_recursive(name), {"X": rows}, axis=0, use_stack=True)
    add(last, "increment", step, {"X": step}, step=1.0)
    for place in (before, last):
        add(place, "less_than", going, {"X": step, "Y": length})
    body.set_ops([*first, *steps, *last])
    for made in (*before, outer.make_op("while", {"Condition": going}, {}, {"sub_block": body}), *after):
        outer.place(made, op)
    outer.erase(op)
