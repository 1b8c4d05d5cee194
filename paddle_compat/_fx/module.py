"""The GraphModule that lowering gives."""

from collections.abc import Iterator
from types import TracebackType
from typing import Any, NoReturn

from torch import nn
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.fx import node as fx_node
from torch.fx.graph import PythonCode

from .. import _torch_private as private
from .._core.dispatch import REFUSALS
from .._core.errors import OpError
from .._graph.operator import Operator

#: CPython keeps frames in chunks of this many words.
_CHUNK = 2048
_STATE = ("_parameters", "_buffers", "_modules", "training", "meta")


class _Index(int):
    """A node among a pickled node's arguments."""


#: A pickled node: its kind, its target, its arguments and its name.
_Row = tuple[str, Any, Any, str]


class Lowered(GraphModule):
    """It pickles as its nodes. fx would save its source, and trace through the ops to load that."""

    @staticmethod
    def empty() -> "Lowered":
        """`recompile` makes it run the nodes that it is then given."""
        return Lowered(nn.Module(), Graph(), "Program")

    def recompile(self) -> PythonCode:
        code = super().recompile()
        private.forget_source_with(type(self).forward)
        _give_own_chunk(type(self).forward)
        return code

    def __reduce__(self) -> tuple[Any, ...]:
        at = {node: _Index(i) for i, node in enumerate(self.graph.nodes)}
        rows = [(n.op, n.target, map_arg((n.args, n.kwargs), at.__getitem__), n.name) for n in at]
        return _unpickled, (rows, {name: vars(self)[name] for name in _STATE})


def _give_own_chunk(forward: Any) -> None:
    """A large frame may just fit the caller's chunk. Each op's call would then map a new one and free it."""
    code = forward.__code__
    if _CHUNK // 4 < code.co_nlocals < _CHUNK:
        forward.__code__ = code.replace(co_stacksize=code.co_stacksize + _CHUNK)


def _unpickled(rows: list[_Row], state: dict[str, Any]) -> Lowered:
    module, nodes = Lowered.empty(), list[Node]()
    vars(module).update(state)
    for op, target, arguments, name in rows:
        args, kwargs = fx_node.map_aggregate(arguments, lambda x: nodes[x] if isinstance(x, _Index) else x)
        nodes.append(module.graph.create_node(op, target, args, kwargs, name))
    module.recompile()
    return module


def inputs_of(module: GraphModule) -> list[Node]:
    return list(module.graph.find_nodes(op="placeholder"))


def body_of(module: GraphModule, node: Node) -> Lowered | None:
    """The sub-module of a branch or a loop."""
    held = node.kwargs.get("sub_block")
    return getattr(module, str(held.target)) if isinstance(held, Node) else None


def failed_ops(frame: TracebackType | None) -> Iterator[Operator]:
    """The ops that were running, outermost first. fx gives each node but the inputs one line."""
    while frame is not None:
        code = frame.tb_frame.f_code
        module = frame.tb_frame.f_locals.get("self") if code.co_name == "forward" else None
        if isinstance(module, GraphModule):
            nodes = [node for node in module.graph.nodes if node.op != "placeholder"]
            if op := nodes[min(frame.tb_lineno - code.co_firstlineno, len(nodes)) - 1].meta.get("op"):
                yield op
        frame = frame.tb_next


def explain(error: Exception) -> NoReturn:
    """Raise `error` again, with the op that failed and the user's line that built it."""
    ops = list(failed_ops(error.__traceback__))
    kind = OpError if type(error) in REFUSALS else type(error)
    is_plain = kind.__module__ == "builtins" or issubclass(kind, OpError)
    if not ops or not is_plain or isinstance(error, UnicodeError) or hasattr(error, "op"):
        raise error
    op = ops[-1]
    explained = kind(f"{op.type}({', '.join(op.input_arg_names)}): {error}\nThe op was built at\n  {op.line}")
    vars(explained)["op"] = op
    raise explained from error
