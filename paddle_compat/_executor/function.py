"""A list of ops as a function of its feeds and a scope."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from torch.fx import GraphModule, Node

from .. import _torch_private as private
from .._core.collector import collector_paused
from .._core.state import state
from .._fx.finishing import Finish, first_step, is_persistable
from .._fx.lowering import lower, placeholder
from .._fx.module import explain, inputs_of
from .._fx.nodes import after, bound, make_step, op_at
from .._graph.block import Block
from .._graph.operator import Operator
from .._passes import Stage, passes_at
from .._passes.editor import Editor
from .step_numbers import read_numbers_together
from .sums import overlap_sums


class Store(Protocol):
    """Where a function finds and leaves persistable values."""

    def load(self, name: str) -> Any: ...
    def find(self, name: str) -> Any: ...
    def store(self, name: str, value: Any, fresh: bool = False) -> Any: ...


@dataclass(frozen=True)
class _ForScope(Finish):
    compiles: bool = False
    replays: bool = False

    def prepare(self, module: GraphModule) -> None:
        if not self.observers:
            editor = Editor(module)
            for each in passes_at(Stage.RUN):
                each(editor)

    def schedule(self, module: GraphModule, taped: set[Node]) -> None:
        read_numbers_together(module.graph)
        if not (self.connected or self.observers):
            overlap_sums(module.graph, taped)

    def for_body(self, is_taped: bool) -> Finish:
        """A tape may be replayed twice, which a compiled one can't."""
        compiles = self.compiles and not is_taped
        return replace(self, connected=self.connected or is_taped, compiles=compiles, replays=False)

    def complete(self, module: GraphModule) -> None:
        if self.compiles or self.replays:
            from .stretches import compile_stretches, replay_stretches

            (compile_stretches if self.compiles else replay_stretches)(module)
        super().complete(module)


def _found(name: str, make: Callable[[], object], storage: Store) -> object:
    value = storage.find(name)
    return make() if value is None else value


def _store(name: str, fresh: bool, storage: Store, value: object) -> object:
    return storage.store(name, value, fresh)


class Compiled:
    """A function `(feed values, storage) -> fetched values`."""

    @collector_paused()
    def __init__(
        self,
        block: Block,
        ops: Sequence[Operator],
        feeds: Sequence[str],
        fetches: Sequence[str],
        *,
        lod: bool = False,
        connected: bool = False,
        may_compile: bool = True,
    ) -> None:
        self.module = module = lower(block, ops, feeds, fetches)
        inputs = inputs_of(module)
        storage = placeholder(module.graph, block, "storage", inputs[-1] if inputs else None)
        first, loaded = first_step(module), inputs[len(feeds) :]
        #: The variables that it takes from the scope, after the feeds.
        self.loads: list[str] = [node.meta["name"] for node in loaded if "unset" not in node.meta]
        for node in loaded:
            if "unset" in node.meta:
                make_step(node, first, bound(_found, node.meta["name"], node.meta["unset"]), storage)

        def stored(value: Node) -> Node | None:
            # An op with inputs may give memory that another value still uses.
            saved = after(value, bound(_store, value.meta["name"], not op_at(value).inputs), storage, value)
            saved.meta |= value.meta | {"is_store": True}
            return None if connected else saved

        compiles = may_compile and state.compiles and not (lod or state.observers)
        replays = may_compile and state.replays and not (lod or connected or state.observers)
        finish = _ForScope(lod, connected, state.observers, in_place=True, compiles=compiles, replays=replays)
        finish(module, list(filter(is_persistable, loaded)), stored)
        self._complete(finish)
        self._run = module.forward

    def _complete(self, finish: Finish) -> None:
        finish.complete(self.module)

    def __call__(self, feeds: Sequence[Any], storage: Store) -> Any:
        try:
            if not state.cast_inputs:
                return self._run(*feeds, *map(storage.load, self.loads), storage)
            with private.autocast_off():
                return self._run(*feeds, *map(storage.load, self.loads), storage)
        except Exception as error:
            explain(error)
