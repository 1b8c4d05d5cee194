"""Cutting from a function's syntax tree what can't run in a generated file, or for one model's attributes."""

import ast
from collections.abc import Mapping

#: These choose a faster way for a plain CPU tensor, or ask about a mode of this package. The other way is kept.
_NEVER = frozenset(
    "can_peek is_plain is_large _is_divided_sum suits_native suits_numpy follows_gpu_kernel needs_upcast".split()
)
_NEVER_TYPES = frozenset({"SplitRows"})


def bound_names(tree: ast.AST) -> set[str]:
    """The names that are given a value anywhere inside."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.FunctionDef | ast.ExceptHandler) and node is not tree and node.name:
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
    return names


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.Tuple | ast.List):
        return all(map(_is_literal, node.elts))
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def _evaluated(node: ast.expr) -> ast.Constant:
    """For a comparison or a negation of literals."""
    tree = ast.fix_missing_locations(ast.Expression(node))
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot):
        node.ops = [ast.Eq() if isinstance(node.ops[0], ast.Is) else ast.NotEq()]
    return ast.Constant(eval(compile(tree, "<literals>", "eval"), {"__builtins__": {}}))


def _ends(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Return | ast.Raise | ast.Continue | ast.Break)


class _Pruner(ast.NodeTransformer):
    def __init__(self, constants: Mapping[str, ast.expr]) -> None:
        self.constants = constants

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        for field in ("body", "orelse"):
            if isinstance(body := getattr(node, field, None), list):
                del body[next((i + 1 for i, item in enumerate(body) if _ends(item)), len(body)) :]
        if getattr(node, "body", None) == []:
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.constants.get(node.id, node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """A field's annotation is what makes it a field."""
        node.body = [item if isinstance(item, ast.AnnAssign) else self.visit(item) for item in node.body]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt | None:
        if node.value is None:
            return None
        return ast.Assign([self.visit(node.target)], self.visit(node.value), lineno=0)

    def visit_Assign(self, node: ast.Assign) -> ast.stmt | None:
        self.generic_visit(node)
        return None if [*map(ast.unparse, node.targets)] == [ast.unparse(node.value)] else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func).rpartition(".")[2]
        if name in _NEVER or name == "isinstance" and ast.unparse(node.args[1]) in _NEVER_TYPES:
            return ast.Constant(False)
        self.generic_visit(node)
        if name == "operand":  # It stands for its number.
            return node.args[0]
        return node.args[0] if name == "tuple" and node.args and isinstance(node.args[0], ast.Tuple) else node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        """A model's attributes were checked when it was converted."""
        is_check = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "check_choice"
        return None if is_check else self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if "UNKNOWN" in map(ast.unparse, [node.left, *node.comparators]):  # Only shape rules meet it.
            return ast.Constant(isinstance(node.ops[0], ast.IsNot | ast.NotIn))
        if not all(map(_is_literal, [node.left, *node.comparators])):
            return node
        try:
            return _evaluated(node)
        except TypeError:  # Such as `None > 0`, behind a guard.
            return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return _evaluated(node) if isinstance(node.op, ast.Not) and _is_literal(node.operand) else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        kept = []
        for value in node.values:
            if not _is_literal(value) or value is node.values[-1]:
                kept.append(value)
            elif bool(ast.literal_eval(value)) == isinstance(node.op, ast.Or):
                kept.append(value)
                break
        return kept[0] if len(kept) == 1 else ast.BoolOp(node.op, kept)

    def _test(self, node: ast.expr) -> ast.expr:
        """Where only the truth counts, a last literal either settles it or adds nothing."""
        if isinstance(node, ast.BoolOp):
            *rest, last = map(self._test, node.values)
            if not _is_literal(last):
                return node
            if bool(ast.literal_eval(last)) != isinstance(node.op, ast.Or):
                return self._test(rest[0] if len(rest) == 1 else ast.BoolOp(node.op, rest))
            if not any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)):
                return last
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        node.test = self._test(node.test)
        return (node.body if ast.literal_eval(node.test) else node.orelse) if _is_literal(node.test) else node

    def visit_If(self, node: ast.If) -> ast.stmt | list[ast.stmt]:
        self.generic_visit(node)
        node.test = self._test(node.test)
        return (node.body if ast.literal_eval(node.test) else node.orelse) if _is_literal(node.test) else node


def _without_unread(function: ast.AST) -> bool:
    """Drop the assignments, and the inner functions, that only pruned code read. Says whether there were any."""
    read = {n.id for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}

    def is_unread(item: ast.stmt) -> bool:
        if isinstance(item, ast.FunctionDef):
            return item.name not in read
        if not isinstance(item, ast.Assign) or any(isinstance(n, ast.NamedExpr) for n in ast.walk(item)):
            return False
        parts = [part for target in item.targets for part in getattr(target, "elts", [target])]
        return all(isinstance(part, ast.Name) and part.id not in read for part in parts)

    found = False
    for node in ast.walk(function):
        for field in ("body", "orelse"):
            body = getattr(node, field, None)
            if isinstance(body, list) and not isinstance(node, ast.ClassDef) and any(map(is_unread, body)):
                body[:] = [item for item in body if not is_unread(item)] or [ast.Pass()] * (field == "body")
                found = True
    return found


def pruned(tree: ast.stmt, constants: Mapping[str, ast.expr]) -> ast.stmt:
    """Without annotations, and with each of `constants` in place of its name. The tree is changed."""
    result: ast.stmt = _Pruner(constants).visit(tree)
    while isinstance(result, ast.FunctionDef) and _without_unread(result):
        pass
    return result
