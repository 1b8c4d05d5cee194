"""NameVisitor: which names each loop of a syntax tree carries, for tools that rewrite loops themselves."""

import ast
from collections.abc import Iterator
from typing import Any

from ..._core.checks import check_type

_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def _is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Load)


def _bound_in(node: ast.AST) -> set[str]:
    found = (x for x in ast.walk(node) if isinstance(x, ast.Name | ast.arg) and not _is_read(x))
    return {x.id if isinstance(x, ast.Name) else x.arg for x in found}


def _uses(node: ast.AST, loop: ast.AST, hidden: frozenset[str] = frozenset()) -> Iterator[tuple[str, Any]]:
    """Each use of a variable that `loop` can see, in the order of the source. Callees and types don't count."""
    if isinstance(node, ast.Name | ast.Attribute | ast.arg):
        name = node.arg if isinstance(node, ast.arg) else ast.unparse(node)
        if name not in hidden and not name.startswith("self."):
            yield name, node
        return
    parts: list[ast.AST] = [*ast.iter_child_nodes(node)]
    if isinstance(node, _SCOPES) and loop not in ast.walk(node):
        hidden |= _bound_in(node)
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
        parts = parts[1:2] if ast.unparse(node.func) == "isinstance" else parts[1:]
    for part in parts:
        yield from _uses(part, loop, hidden)


class NameVisitor:
    def __init__(self, root_node: ast.AST) -> None:
        self._root = root_node

    def get_loop_var_names(self, node: ast.While | ast.For) -> tuple[set[str], set[str]]:
        """The names that the loop carries from step to step or out of it, and those that are new in it."""
        check_type(node, "node", (ast.While, ast.For))
        head = [node.test] if isinstance(node, ast.While) else [node.target, node.iter]
        tested = {name for part in head for name, use in _uses(part, node) if isinstance(use, ast.Name)}
        inside = set(ast.walk(node))
        counters = set().union(*(_bound_in(x.target) for x in inside - {node} if isinstance(x, ast.For)))

        own = [(name, use) for name, use in _uses(node, node) if name not in counters]
        written = {name for name, use in own if not _is_read(use)}
        read_first = {name for name, use in dict(reversed(own)).items() if _is_read(use)}
        others = [(name, use) for name, use in _uses(self._root, node) if use not in inside]
        earlier = {name for name, use in others if use.lineno < node.lineno}
        read_later = {name for name, use in others if _is_read(use)} - earlier

        created = (written - earlier - tested) & (read_later | read_first)
        return tested | (written & earlier) | created, created
