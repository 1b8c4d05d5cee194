"""The steps, in order, that make a lowered graph runnable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from torch.fx import GraphModule, Node

from .._core.dispatch import as_slots
from .effects import Store, add_effects
from .gradients import apply_gradients, plan_gradients
from .module import body_of, inputs_of
from .nodes import Bound, Call, bound, call_at, call_of, make_step, op_nodes


@dataclass(frozen=True)
class Finish:
    #: Some values may have LoD, so results must inherit it.
    lod: bool = False
    #: The caller's autograd graph runs through the whole graph.
    connected: bool = False
    #: Each is told of every op that runs.
    observers: Sequence[Callable[..., None]] = ()
    #: A sub-block may change its persistable inputs in place.
    in_place: bool = False

    def __call__(self, module: GraphModule, owned: Sequence[Node] = (), store: Store | None = None) -> None:
        """The caller has seen to the inputs, and calls `complete` afterwards."""
        self.prepare(module)
        tapes = plan_gradients(module.graph)
        add_effects(module.graph, owned, store, self.connected)
        self.schedule(module, set(tapes))
        for node in op_nodes(module.graph):
            if body := body_of(module, node):
                inner = self.for_body(is_taped=node in tapes)
                close(body, inputs_of(body)[body.meta["feeds"] :])
                inner(body, list(filter(is_persistable, inputs_of(body))) if self.in_place else ())
                inner.complete(body)
        apply_gradients(module.graph, tapes, self.connected, self._watched)

    def prepare(self, module: GraphModule) -> None:
        """A place for passes."""

    def schedule(self, module: GraphModule, taped: set[Node]) -> None:
        """A place to change when things are waited for."""

    def complete(self, module: GraphModule) -> None:
        """A place to hand the finished graph to a compiler."""
        module.recompile()

    def for_body(self, is_taped: bool) -> "Finish":
        return replace(self, connected=self.connected or is_taped)

    def _watched(self, node: Node) -> Callable[..., object]:
        call = call_at(node)
        if self.lod and not call.entry.own_lod:
            call = call_of(call.type, call.keywords, call.one_axis, shares_lod=True)
        return Bound(_observed, call, self.observers).named(call.type) if self.observers else call


def _observed(
    call: Call, observers: Sequence[Callable[..., None]], /, *values: object, **attrs: object
) -> object:
    result = call(*values, **attrs)
    for observer in observers:
        observer(call.entry, values, as_slots(call.entry, result))
    return result


def is_persistable(value: Node) -> bool:
    return value.meta.get("var") is not None and bool(value.meta["var"].persistable)


def first_step(module: GraphModule) -> Node:
    return next(node for node in module.graph.nodes if node.op != "placeholder")


def close(module: GraphModule, inputs: Sequence[Node]) -> None:
    """Remove inputs that nothing will give."""
    for node in inputs:
        reader = min(node.users, default=first_step(module))
        node.meta["op"] = reader.meta.get("op")
        make_step(node, reader, bound(_empty, node.meta["name"], node.meta.get("unset")))


def _empty(name: str, make: Callable[[], object] | None) -> object:
    if make is None:
        raise RuntimeError(f"The variable {name!r} is read before anything has written it.")
    return make()
