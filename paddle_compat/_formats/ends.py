"""The feed and fetch ops, which name an exported model's inputs and results."""

from collections.abc import Sequence

from .._core.dtype import VarType
from .._graph.operator import Operator
from .._graph.program import Program
from .._graph.variable import Variable


def _ends(program: Program, type: str) -> list[Operator]:
    return sorted(
        (op for op in program.global_block().ops if op.type == type), key=lambda op: op.attrs["col"]
    )


def feed_names(program: Program) -> list[str]:
    return [op.outputs["Out"][0] for op in _ends(program, "feed")]


def fetch_names(program: Program) -> list[str]:
    return [op.inputs["X"][0] for op in _ends(program, "fetch")]


def prepend_feed_ops(
    inference_program: Program, feed_target_names: Sequence[str], feed_holder_name: str = "feed"
) -> None:
    block = inference_program.global_block()
    first = next(iter(block.ops), None)
    holder = Variable(block, VarType.FEED_MINIBATCH, feed_holder_name, persistable=True)
    for col, name in enumerate(feed_target_names):
        block.place(block.make_op("feed", {"X": holder}, {"Out": block.var(name)}, {"col": col}), first)


def append_fetch_ops(
    inference_program: Program, fetch_target_names: Sequence[str], fetch_holder_name: str = "fetch"
) -> None:
    block = inference_program.global_block()
    holder = Variable(block, VarType.FETCH_LIST, fetch_holder_name, persistable=True)
    for col, name in enumerate(fetch_target_names):
        block.place(block.make_op("fetch", {"X": name}, {"Out": holder}, {"col": col}))
