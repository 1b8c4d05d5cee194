"""Taking the update out of a worker's program, so that a worker with no batch of its own can make it too."""

from typing import NamedTuple

from ...._executor.function import Compiled
from ...._graph.dataflow import Dataflow, handed_over
from ...._graph.operator import Operator, OpRole
from ...._graph.program import Program
from ...._graph.variable import GRAD

_LOOKUPS = ("lookup_table", "lookup_table_v2")
#: Updates in which no row depends on another.
_BY_ROWS = "sgd momentum adam adamw adamax adagrad decayed_adagrad adadelta rmsprop ftrl".split()


class Update(NamedTuple):
    program: Program
    function: Compiled
    #: What the function takes from a worker: gradients, and values such as the learning rate.
    takes: list[str]
    #: The persistable values that all workers must agree on.
    shared: list[str]
    #: Those of them that are split by rows: the tables, and their optimizer's state.
    split: set[str]


def _is_update(op: Operator) -> bool:
    """A schedule's ops stay with the worker, whose script may fetch the rate."""
    return op._is_optimize_op() and not op.attrs["op_role"] & OpRole.LRSched


def _tables(program: Program) -> set[str]:
    """The parameters with sparse gradients that only lookups and one update by rows use."""
    ops = program._all_ops()
    lookups = [op for op in program.global_block().ops if op.type in _LOOKUPS]
    found = {op.input("W")[0] for op in lookups if op.attrs.get("is_sparse")}
    found &= {op.input("Param")[0] for op in program.global_block().ops if op.type in _BY_ROWS}
    for op in ops:
        is_known = op.type.removesuffix("_grad") in _LOOKUPS or op.type in _BY_ROWS
        if op.block.idx or not is_known or op.attrs.get("scale_grad_by_freq"):
            found -= {*op.input_arg_names, *op.output_arg_names}
    return found


def _without_tables_in_backward(program: Program, tables: set[str]) -> None:
    block = program.global_block()
    for grad, lookup in Dataflow(block.ops).forward.items():
        if lookup.type in _LOOKUPS and (table := lookup.input("W")[0]) in tables:
            inputs = {"Ids": lookup.input("Ids"), "Grad": grad.input(f"Out{GRAD}")}
            attrs = {"height": block.var(table).shape[0], "padding_idx": lookup.attrs.get("padding_idx", -1)}
            attrs |= {name: grad.attrs[name] for name in ("op_role", "op_role_var") if name in grad.attrs}
            block.place(block.make_op("rows_gradient", inputs, {"Out": grad.output(f"W{GRAD}")}, attrs), grad)
            block.erase(grad)


def take_update(program: Program, index: int) -> Update:
    """The program then ends by sending its gradients to the update with this index."""
    tables, whole, block = _tables(program), program.clone(), program.global_block()
    own = whole.global_block()
    updates, split = [], set[str]()
    for op in filter(_is_update, own.ops):
        if op.type in _BY_ROWS and (table := op.input("Param")[0]) in tables:
            updates.append(own.make_op("own_rows", {"X": op.input("Grad")}, {"Out": op.input("Grad")}))
            state = (n for slot, names in op.outputs.items() if "Pow" not in slot for n in names)
            split |= {name for name in state if own.var(name).shape == own.var(table).shape}
        updates.append(op)
    if not updates:
        raise ValueError("The program has no update to share. Call an optimizer's minimize first.")
    steps = [op for op in own.ops if not _is_update(op)]
    given = [var.name for var in own.vars.values() if var.is_data]
    given += [program.lr_var.name] if hasattr(program, "lr_var") else []
    takes = handed_over(steps, updates, given)
    local = {name for op in steps for name in op.output_arg_names}
    shared = [p.name for p in own.all_parameters()] + [name for op in updates for name in op.output_arg_names]
    shared = [name for name in dict.fromkeys(shared) if name not in local and own.var(name).persistable]
    function = Compiled(own, updates, takes, [], may_compile=False)

    _without_tables_in_backward(program, tables)
    pairs = [name for op in updates if "Param" in op.inputs for name in op.attrs.get("op_role_var", ())]
    for op in list(filter(_is_update, block.ops)):
        block.erase(op)
    attrs = {"index": index, "op_role": int(OpRole.Optimize), "op_role_var": pairs}
    block.place(block.make_op("send_to_update", {"X": takes}, {}, attrs))
    return Update(whole, function, takes, shared, split)
