"""Replacing `return`, `break` and `continue` with flags, so that every block has one way out."""

import ast
from collections.abc import Iterable, Iterator
from itertools import count

PREFIX = "_jst_"
RESULT, RETURNED = f"{PREFIX}result", f"{PREFIX}returned"
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
#: A node that has a line and a column.
Located = ast.stmt | ast.expr
Loop = ast.For | ast.While


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and all below them, without the insides of nested functions and classes."""
    for node in nodes:
        yield node
        if not isinstance(node, SCOPES):
            yield from in_scope(ast.iter_child_nodes(node))


def code(source: str, at: Located, **parts: ast.expr) -> ast.stmt:
    """One statement from our own text, at the line of `at`. A name that is a key of `parts` stands for that node."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return parts.get(node.id, node)

    (statement,) = ast.parse(source).body
    for node in ast.walk(statement):
        ast.copy_location(node, at)
        # A traceback then shows the first line of `at`, not the last.
        vars(node).update(end_lineno=at.lineno, end_col_offset=at.col_offset)
    return Filler().visit(statement)


def expression(source: str, at: Located, **parts: ast.expr) -> ast.expr:
    """Like `code`, for an expression."""
    statement = code(source, at, **parts)
    assert isinstance(statement, ast.Expr)
    return statement.value


def stops_of(loop: Loop) -> list[str]:
    """The flags that also end a lowered loop."""
    return vars(loop)["stops"]


class _Lowering:
    def __init__(self) -> None:
        self.numbers = count()
        #: The `break` and `continue` flags of the innermost loop.
        self.loop: tuple[str, str] = ("", "")

    def block(self, statements: list[ast.stmt]) -> tuple[list[ast.stmt], set[str]]:
        """The statements without jumps, and the flags that they may set. What follows a jump is guarded."""
        lowered: list[ast.stmt] = []
        for i, statement in enumerate(statements):
            new, flags = self.statement(statement)
            lowered += new
            if isinstance(statement, ast.Return | ast.Break | ast.Continue):
                return lowered, flags
            if flags:
                rest, later = self.block(statements[i + 1 :])
                return lowered + _unless(flags, rest), flags | later
        return lowered, set()

    def statement(self, node: ast.stmt) -> tuple[list[ast.stmt], set[str]]:
        if isinstance(node, ast.Return):
            result = code(f"{RESULT} = VALUE", node, VALUE=node.value or ast.Constant(None))
            return [result, code(f"{RETURNED} = True", node)], {RETURNED}
        if isinstance(node, ast.Break | ast.Continue):
            flag = self.loop[isinstance(node, ast.Continue)]
            return [code(f"{flag} = True", node)], {flag}
        if isinstance(node, ast.For | ast.While):
            return self._loop(node)
        flags: set[str] = set()
        if not isinstance(node, SCOPES):
            for part in [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]:
                for field in ("body", "orelse", "finalbody"):
                    if statements := getattr(part, field, None):
                        new, found = self.block(statements)
                        is_after_body = field == "orelse" and not isinstance(node, ast.If)
                        setattr(part, field, _unless(flags, new) if is_after_body else new)
                        flags |= found
        return [node], flags

    def _loop(self, node: Loop) -> tuple[list[ast.stmt], set[str]]:
        number, outer = next(self.numbers), self.loop
        broke, skipped = self.loop = f"{PREFIX}break_{number}", f"{PREFIX}continue_{number}"
        node.body, flags = self.block(node.body)
        self.loop = outer
        if skipped in flags:
            node.body.insert(0, code(f"{skipped} = False", node))
        stops = vars(node)["stops"] = sorted(flags & {broke, RETURNED})
        otherwise, later = self.block(node.orelse)
        node.orelse = []
        start = [code(f"{broke} = False", node)] if broke in flags else []
        return [*start, node, *_unless(set(stops), otherwise)], (flags & {RETURNED}) | later


def _unless(flags: set[str], statements: list[ast.stmt]) -> list[ast.stmt]:
    if not (flags and statements):
        return statements
    guard = code(f"if not ({' or '.join(sorted(flags))}): pass", statements[0])
    assert isinstance(guard, ast.If)
    guard.body = statements
    return [guard]


def _always_returns(statements: list[ast.stmt]) -> bool:
    return any(
        isinstance(node, ast.Return | ast.Raise)
        or (isinstance(node, ast.If) and _always_returns(node.body) and _always_returns(node.orelse))
        or (isinstance(node, ast.While) and _is_endless(node))
        for node in statements
    )


def _is_endless(loop: ast.While) -> bool:
    return getattr(loop.test, "value", None) is True and not any(
        isinstance(n, ast.Break) for n in ast.walk(loop)
    )


def lower_jumps(function: ast.FunctionDef) -> None:
    """Leave the function with one `return`, at its end."""
    last = function.body[-1]
    ending = [] if _always_returns(function.body) else [ast.copy_location(ast.Return(None), last)]
    body, _ = _Lowering().block(function.body + ending)
    start = code(f"{RETURNED} = False", function)
    function.body = [start, *body, code(f"return {RESULT}", last)]
