"""What a pass is, and the patterns that find its ops."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any, ClassVar

from torch.fx import Node

from .._fx.nodes import call_at, grads_of, op_at, op_nodes, op_type, producer, readers, results, written
from .editor import Editor


class Stage(Flag):
    #: When a BuildStrategy or a PassManager asks. The block shows the result.
    PROGRAM = auto()
    #: When a model is loaded for inference, and then on a CPU that oneDNN serves.
    LOAD = auto()
    ONEDNN = auto()
    #: At every lowering for the executor.
    RUN = auto()
    #: At every lowering for torch's tracers.
    TRACE = auto()


PASSES: list[type["Pass"]] = []


class Pass(ABC):
    """A subclass with a `name` is a pass. `rewrite` gets each match of `pattern` that `check` accepts."""

    #: Paddle's name for it, and its place among the passes of a stage.
    name: ClassVar[str]
    order: ClassVar[int]
    stages: ClassVar[Stage]
    pattern: ClassVar["Chain | Batch"]
    #: The BuildStrategy options that switch it on. Each item is some that must all be set.
    switches: ClassVar[tuple[str, ...]] = ()
    other_names: ClassVar[tuple[str, ...]] = ()
    #: It only changes how ranks communicate, so a PassManager puts it before fusions.
    communicates: ClassVar[bool] = False
    #: What `new_pass` may set, with defaults.
    options: dict[str, Any] = {}

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            PASSES.append(cls)

    def __init__(self, **options: object) -> None:
        self.options = self.options | options

    def check(self, match: list[Node], editor: Editor) -> bool:
        return True

    def key(self, node: Node) -> Hashable:
        """For a `Batch`: what its ops have in common, or None to leave this one alone."""
        return None

    def room(self, node: Node) -> float:
        """For a `Batch`: the share of one that this op takes."""
        return 0

    def interrupts(self, node: Node) -> bool:
        """For a `Batch`: whether its ops can't be put off until after this one."""
        return False

    @abstractmethod
    def rewrite(self, match: list[Node], editor: Editor) -> None: ...

    def __call__(self, editor: Editor) -> None:
        before = editor.edits
        for match in self.pattern.matches(self, editor):
            self.rewrite(match, editor)
        if editor.edits > before:
            editor.graph.lint()


class Chain:
    """Ops of which each alone reads the first result of the one before, and that can all run where the last does.

    A step names some op types, or none for any. Up to `most` ops of the types `then` may follow. The longest
    chain that the check accepts is the match.
    """

    def __init__(self, *steps: str, then: str = "", most: int = 16) -> None:
        self.steps = [set(step.split()) for step in (*steps, *[then] * most * bool(then))]
        self.least, self.types = len(steps), self.steps[0]

    def matches(self, owner: Pass, editor: Editor) -> Iterator[list[Node]]:
        for first in op_nodes(editor.graph):
            if first in editor.erased or (self.types and op_type(first) not in self.types):
                continue
            chain = [first]
            while len(chain) < len(self.steps) and (node := _next(chain, editor)):
                if op_type(node) not in self.steps[len(chain)]:
                    break
                chain.append(node)
            sizes = range(len(chain), self.least - 1, -1)
            if match := next((chain[:n] for n in sizes if owner.check(chain[:n], editor)), None):
                yield match


def _next(chain: list[Node], editor: Editor) -> Node | None:
    value = results(chain[-1]).get((call_at(chain[-1]).outputs[0].name, 0))
    if value is None or not editor.is_temporary(value) or len(users := readers(value)) != 1:
        return None
    (last,) = users
    if op_type(last) is None or not all(is_simple(node, like=last) for node in (chain[-1], last)):
        return None
    for node in chain:
        if not all(editor.holds(value, last, since=node) for value in node.all_input_nodes):
            return None
        if not all(editor.is_unwritten(name, node, last) for _, name in written(node)):
            return None
        if any(x < last and x not in chain for value in results(node).values() for x in readers(value)):
            return None
    return last


def is_simple(node: Node, like: Node) -> bool:
    """A plain op on the same device and in the same pass, differentiated at most once."""
    call, op, grads = call_at(node), op_at(node), grads_of(node)
    is_plain = not (call.is_grad or call.one_axis or node.kwargs or op.elided)
    is_like = len({(x.attrs.get("op_device"), x._is_backward_op()) for x in (op, op_at(like))}) == 1
    return is_plain and is_like and len(grads) <= 1 and not any(map(grads_of, grads))


@dataclass
class _Waiting:
    nodes: dict[Node, None] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    room: float = 0


class Batch:
    """Two or more ops with one `key`, that can all wait until the last of them. `types` are those that may have one."""

    def __init__(self, types: str = "") -> None:
        self.types = set(types.split())

    def matches(self, owner: Pass, editor: Editor) -> Iterator[list[Node]]:
        waiting: dict[Hashable, _Waiting] = {}
        batches: list[_Waiting] = []
        for node in op_nodes(editor.graph):
            key = owner.key(node)
            if waiting:
                sources, names = _sources(node), op_at(node).output_arg_names
                stops = key is None and owner.interrupts(node)
                for kind, batch in list(waiting.items()):
                    is_full = kind == key and batch.room + owner.room(node) > 1
                    is_needed = not (batch.nodes.keys().isdisjoint(sources) and batch.names.isdisjoint(names))
                    if stops or is_full or is_needed:
                        del waiting[kind]
            if key is not None:
                if key not in waiting:
                    batches.append(waiting.setdefault(key, _Waiting()))
                batch = waiting[key]
                batch.nodes[node], batch.room = None, batch.room + owner.room(node)
                batch.names.update(op_at(node).input_arg_names, op_at(node).output_arg_names)
        matches = (list(batch.nodes) for batch in batches if len(batch.nodes) > 1)
        return (match for match in matches if owner.check(match, editor))


def _sources(node: Node) -> list[Node]:
    """The ops whose results it reads."""
    found = [producer(value) for value in node.all_input_nodes]
    return [x for source in found for x in ([source] if op_type(source) else _sources(source))]
