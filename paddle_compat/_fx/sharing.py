"""Which values may share memory with a scope's tensors. In Paddle's programs, every result has its own."""

from collections.abc import Iterable, Iterator

from torch.fx import Node

from .._core.dtype import VarType
from .._graph.operator import as_list
from .nodes import call_at, grads_of, readers


class Sharing:
    def __init__(self) -> None:
        self._sources: dict[Node, set[Node]] = {}
        self._sharers: dict[Node, list[Node]] = {}

    def note(self, op: Node, result: Node, owned: set[Node]) -> None:
        """As at the dispatch point, an entry may give a view of its first input, or that input itself."""
        for given in as_list(op.args[0]) if op.args else ():
            sources = {given} if given in owned else self._sources.get(given)
            if sources and (call_at(op).entry.view or _may_be(result, given)):
                self._sources.setdefault(result, set()).update(sources)
                for source in sources:
                    self._sharers.setdefault(source, []).append(result)

    def spoiled_by(self, write: Node, changed: Iterable[Node]) -> Iterator[Node]:
        """The values that are read after the write, be it from a tape, and that it would change."""
        for value in dict.fromkeys(x for source in changed for x in self._sharers.pop(source, ())):
            if any(use > write for op in readers(value) for use in (op, *grads_of(op))):
                yield value

    def __contains__(self, value: Node) -> bool:
        return value in self._sources


def _may_be(result: Node, given: Node) -> bool:
    """An array may hold any tensor."""
    one, other = result.meta.get("var"), given.meta.get("var")
    if one is None or other is None or VarType.LOD_TENSOR_ARRAY in (one.type, other.type):
        return True
    is_dense = one.type is other.type is VarType.LOD_TENSOR
    return is_dense and one.shape == other.shape and one.dtype == other.dtype
