"""Finding the modules that have the same code, and so share a class."""

from collections.abc import Iterator
from itertools import combinations

import torch

from .expressions import Code, Leaf, Text, identifier, replaced
from .outlining import Node, called, skeleton
from .statements import Body, Function, Member, Path

#: What a module has already, so that no child can be called so.
OF_MODULES = frozenset(dir(torch.nn.Module()))


def _without(function: Function, skipped: set[Path]) -> Function:
    """The function, if some of its modules did nothing."""
    same: dict[Leaf, Code] = {}
    kept = []
    for statement in function.body.statements:
        if (found := called(statement)) and found[0] in skipped:
            same[found[2]] = same.get(found[1], found[1])
        else:
            kept.append(statement)
    return Function(
        function.parameters, Body(kept, function.body.results).rewritten(lambda x: replaced(x, same))
    )


def _key(node: Node, skipped: tuple[str, ...] = (), constants: list[Text] | None = None) -> object:
    paths = {(*node.path, name) for name in skipped}
    found = [] if constants is None else constants
    code = tuple(skeleton(_without(f, paths), len(node.path), found) for f in node.forwards)
    # A child's own names are part of the code that reaches into it.
    reached = frozenset(references(node).values()) if not skipped else frozenset()
    return (
        node.kind,
        code,
        frozenset(node.children) - {*skipped},
        frozenset(x for x in reached if x.count(".") + x.count("[") > 1),
    )


def attribute_names(node: Node) -> dict[str, str]:
    if node.is_list:
        return {key: key for key in node.children}
    names: dict[str, str] = {}
    for key in sorted(node.children, key=lambda key: (identifier(key) != key, key)):
        hint = "weight" if node.children[key].is_tensor else "layer"
        names[key] = identifier(key, {*OF_MODULES, *names.values()}, hint)
    return names


def steps(node: Node, path: Path) -> Iterator[str]:
    """The attribute or the position at each step from a node down."""
    for key in path:
        yield attribute_names(node).get(key, key)
        node = node.children.get(key, Node(()))


def references(node: Node) -> dict[Member, str]:
    names, found = attribute_names(node), {}
    for member in {x for f in node.forwards for x in f.body.reads() if isinstance(x, Member)}:
        first, *rest = member.path[len(node.path) :]
        parts = [names[first], *steps(node.children[first], tuple(rest))]
        found[member] = "self" + "".join(f"[{part}]" if part.isdigit() else f".{part}" for part in parts)
    return found


def groups_of(nodes: list[Node]) -> list[list[Node]]:
    """The first of a group has every child. The others may lack one or two, as a block lacks its `downsample`."""
    groups: list[list[Node]] = []
    by_key: dict[object, list[Node]] = {}
    for node in sorted(nodes, key=lambda node: -len(node.children)):
        if (key := _key(node)) not in by_key:
            groups.append(group := by_key.setdefault(key, []))
            calls = {found[0] for f in node.forwards for s in f.body.statements if (found := called(s))}
            optional = [name for name in node.children if (*node.path, name) in calls]
            for count in (1, 2) if len(node.children) <= 12 and node.path else ():
                for skipped in combinations(optional, count) if len(node.children) - count > 1 else ():
                    by_key.setdefault(_key(node, skipped), group)
        by_key[key].append(node)
    return sorted(groups, key=lambda group: min(map(nodes.index, group)))


def literals_of(node: Node) -> list[Text]:
    """In the order in which `Body.rewritten` meets them."""
    found: list[Text] = []
    _key(node, constants=found)
    return found
