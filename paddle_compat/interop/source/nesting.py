"""Which layer's call each op belongs to, from what a file keeps of that."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from ..._graph.block import Block
from ..._graph.operator import Operator
from .expressions import DEVICE, Leaf, Value, identifier, snake_case
from .statements import Assign, Body, Frame, Member, Path, Scope, Statement
from .weights import attribute_for, common_start

#: Deeper names than this are passed over, and the model is written flat.
DEEPEST = 32


def ops_in(block: Block) -> Iterator[Operator]:
    for op in block.ops:
        yield op
        yield from ops_in(op.sub_block) if op.sub_block else ()


def checked_paths(names: Mapping[str, object]) -> dict[str, Path]:
    """The weights' places, from their keys in a state dict. None at all, unless they make a tree."""
    paths = {name: tuple(key.split(".")) for name, key in names.items() if isinstance(key, str)}
    if any(len(path) > DEEPEST for path in paths.values()):
        return {}
    parents = {path[:n] for path in paths.values() for n in range(len(path))}
    return paths if len({*paths.values()} - parents) == len(paths) else {}


class Labelled:
    """Paddle 3 labels each op with the classes of the layers that made it, as `/ResNet/Sequential_1/Conv2D/`."""

    def __init__(self, block: Block, weights: Iterable[str]) -> None:
        self.scopes: dict[Operator, Scope] = {}
        #: For each weight, the layer that first reads it.
        self.homes: dict[str, Path] = {}
        self._weights, self._known = set(weights), dict[tuple[str, frozenset[str]], Path]()
        ops = [op for op in ops_in(block) if self._labels(op) or self._reads(op) or op.sub_block]
        self._visit(ops, ())

    @staticmethod
    def _labels(op: Operator) -> list[str]:
        label = op.attrs.get("op_namescope")
        return [part for part in label.split("/") if part][:DEEPEST] if isinstance(label, str) else []

    def _reads(self, op: Operator) -> list[str]:
        return [] if op.sub_block else [name for name in op.input_arg_names if name in self._weights]

    def _visit(self, ops: Sequence[Operator], scope: Scope) -> None:
        depth, parent = len(scope), scope[-1] if scope else Frame(())
        calls: dict[str, list[Operator]] = {}
        for op in ops:
            if len(labels := self._labels(op)) > depth:
                calls.setdefault(labels[depth], []).append(op)
            else:
                self.scopes[op] = scope
                for name in self._reads(op):
                    self.homes.setdefault(name, parent.path)
        names: set[str] = set()

        def new_place(hint: str) -> Path:
            names.add(name := str(len(names)) if is_sequential else identifier(hint, names, "layer"))
            return (*parent.path, name)

        is_sequential = parent.kind == "Sequential"
        for kind, alike in groupby(calls, lambda label: re.sub(r"_\d+$", "", label)):
            run = [
                (calls[x], (kind, frozenset(name for op in calls[x] for name in self._reads(op))))
                for x in alike
            ]
            # Blocks of one class, one after another, are a list.
            is_deep = all(key[1] and any(len(self._labels(op)) > depth + 2 for op in own) for own, key in run)
            is_list = is_deep and len({key for _, key in run} - self._known.keys()) == len(run) > 1
            holder = (
                new_place(f"{snake_case(kind).rpartition('_')[2]}s")
                if is_list and not is_sequential and kind != "Sequential"
                else None
            )
            for position, (own, key) in enumerate(run):
                if not key[1] or key not in self._known:  # Otherwise it is the same layer, called again.
                    self._known[key] = (*holder, str(position)) if holder else new_place(attribute_for(kind))
                self._visit(own, (*scope, Frame(self._known[key], kind, len(self.scopes), is_sequential)))


def add_lists(body: Body) -> None:
    """Give a frame to each list of layers, which has no call of its own, in case it turns out to be a chain."""
    for statement in body.walk():
        scope: list[Frame] = []
        for frame in statement.scope:
            known = len(scope[-1].path) if scope else 0
            lists = [n for n in range(known + 1, len(frame.path)) if frame.path[n].isdigit()]
            scope += [*(Frame(frame.path[:n]) for n in lists), frame]
        statement.scope = tuple(scope)


def infer_scopes(body: Body, outer: Path = ()) -> None:
    """Where only the weights have names. A layer's call runs from the first use of its weights to the last."""
    statements, uses = body.statements, Counter(body.reads())
    paths = [_own_path(item) for item in statements]
    marks = [i for i, path in enumerate(paths) if path is not None]
    homes: list[Path] = [outer if path is None else path for path in paths]
    for at, following in zip(marks, [*marks[1:], len(statements)]):
        shared = common_start([homes[at], homes[following]]) if following < len(statements) else outer
        homes[at + 1 : following] = [shared] * (following - at - 1)
    for previous, at in zip([-1, *marks], marks):
        _reach_back(statements, homes, previous, at, uses)
    for at, following in zip(marks, [*marks[1:], len(statements)]):
        for i in range(at + 1, following):
            if not _extend(statements, homes, i, _first_member(statements[at]), uses):
                break
    for statement, home in zip(statements, homes):
        statement.scope = tuple(Frame(home[: n + 1]) for n in range(len(home)))
        for inner in statement.bodies:
            infer_scopes(inner, home)


def _own_path(statement: Statement) -> Path | None:
    parents = [leaf.path[:-1] for leaf in Body([statement]).reads() if isinstance(leaf, Member)]
    return common_start(parents) if parents else None


def _first_member(statement: Statement) -> Member:
    return next(leaf for leaf in Body([statement]).reads() if isinstance(leaf, Member))


def _tensors(statement: Statement) -> set[Value]:
    return {x for x in Body([statement]).reads() if isinstance(x, Value) and x is not DEVICE}


def _feeds_only(early: Statement, late: Statement, uses: Counter[Leaf]) -> bool:
    return len(early.defines) == 1 and uses[early.defines[0]] == 1 and early.defines[0] in _tensors(late)


def _reach_back(
    statements: list[Statement], homes: list[Path], previous: int, at: int, uses: Counter[Leaf]
) -> None:
    """A layer's call starts with the sizes that it reads, and a Sequential's with its layers that have no weights."""
    first = at
    while statements[at].bodies and first - 1 > previous:  # A loop's first values are its own.
        inside = Counter(Body(statements[first : at + 1]).reads())
        if any(inside[x] < uses[x] for x in statements[first - 1].defines):
            break
        homes[first := first - 1] = homes[at]
    while first - 1 > previous and all(x.dtype is None for x in statements[first - 1].defines):
        if not _tensors(statements[first - 1]) <= _tensors(statements[at]):
            break
        homes[first := first - 1] = homes[at]
    member = _first_member(statements[at])
    is_new = previous < 0 or homes[previous][: len(homes[at])] != homes[at]
    for _ in range(int(member.path[-1])) if is_new and re.fullmatch(r"[0-9]{1,2}", member.path[-1]) else ():
        early = statements[first - 1]
        if first - 1 == previous or not (
            getattr(early, "module", None) and _feeds_only(early, statements[first], uses)
        ):
            break
        homes[first := first - 1] = homes[at]


def _extend(
    statements: list[Statement], homes: list[Path], at: int, layer: Member, uses: Counter[Leaf]
) -> bool:
    """A layer also takes an activation of its result, and arithmetic of that with its own input, as in a residual."""
    statement, last = statements[at], statements[at - 1]
    reads = _tensors(statement)
    if (
        last.bodies and reads and all(x.is_list and x in last.defines for x in reads)
    ):  # It joins a loop's list.
        homes[at] = homes[at - 1]
        return True
    if not isinstance(statement, Assign) or not _feeds_only(last, statement, uses):
        return False
    is_item = layer.path[:-1] == homes[at - 1] and layer.path[-1].isdigit()
    if (
        is_item
        and statement.module
        and statement.module.callee != "nn.Flatten"
        and homes[at] == homes[at - 1][: len(homes[at])]
    ):  # The end of a Sequential.
        homes[at] = homes[at - 1]
        return True
    is_activation = statement.module is not None and not re.search(
        "Pool|Flatten|Upsample|Softmax", statement.module.callee
    )
    is_arithmetic = re.fullmatch(
        r"\{\} [-+*] \{\}|.*\.clamp\(0, 1\)", getattr(statement.value, "template", "")
    )
    if not (is_activation or is_arithmetic):
        return False
    for depth in range(len(homes[at - 1]), len(homes[at]), -1):
        path, start = homes[at - 1][:depth], at
        if layer.path[depth].isdigit():  # A list has no code of its own.
            continue
        while start and homes[start - 1][:depth] == path:
            start -= 1
        # What feeds the layer alone, such as the pooling before a gate, may be the layer's too.
        for first in (start, start - 1)[: 1 + (start > 0 and _own_path(statements[start - 1]) is None)]:
            if reads <= {x for item in statements[first:at] for x in (*_tensors(item), *item.defines)}:
                homes[first:start], homes[at] = [path] * (start - first), path
                return True
    return False
