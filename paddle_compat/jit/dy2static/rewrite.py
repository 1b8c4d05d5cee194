"""Rewriting a function's syntax tree so that its control flow goes through `runtime`.

The body of each `if` and loop becomes a nested function that shares the variables it assigns. With plain
Python values, the rewritten function does exactly what the original does.
"""

import ast
from collections import Counter
from collections.abc import Iterable
from itertools import count

from .jumps import PREFIX, SCOPES, Located, code, expression, in_scope, lower_jumps, stops_of

#: The name under which rewritten code finds the `runtime` module.
RUNTIME = f"{PREFIX}runtime"
_MUTATORS = {
    "append",
    "extend",
    "insert",
    "pop",
    "remove",
    "clear",
    "update",
    "setdefault",
    "reverse",
    "sort",
}
#: These look at their caller's frame, so they must be called directly.
_FRAME_BOUND = {"super", "locals", "globals", "vars", "eval", "exec", "dir"}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
#: The statement that declares each name that isn't local.
_Declared = dict[str, type[ast.Global] | type[ast.Nonlocal]]


def can_rewrite(function: ast.FunctionDef) -> bool:
    return not any(
        isinstance(node, ast.Yield | ast.YieldFrom | ast.Await) for node in in_scope(function.body)
    )


def _assigned(statements: Iterable[ast.stmt]) -> set[str]:
    nodes = list(in_scope(statements))
    own = {
        id(x)
        for n in nodes
        if isinstance(n, _COMPREHENSIONS)
        for g in n.generators
        for x in ast.walk(g.target)
    }
    names: set[str | None] = set()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) and id(node) not in own:
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, (*SCOPES, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)):
            names.add(getattr(node, "name", None))
        elif isinstance(node, ast.MatchMapping):
            names.add(node.rest)
    return {name for name in names if name is not None}


def _containers(statements: Iterable[ast.stmt]) -> list[ast.expr]:
    """The names and attributes that the statements change by item or by method, as lists and dicts are."""
    found = {}
    for node in in_scope(statements):
        if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            base = node.value
        elif (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and node.func.attr in _MUTATORS
        ):
            base = node.func.value
        else:
            continue
        while isinstance(base, ast.Subscript):
            base = base.value
        root = base
        while isinstance(root, ast.Attribute):
            root = root.value
        if isinstance(root, ast.Name):
            found[ast.unparse(base)] = base
    return list(found.values())


def _reads(node: ast.AST) -> Counter[str]:
    names = [n.target for n in ast.walk(node) if isinstance(n, ast.AugAssign)]
    names += [n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    return Counter(n.id for n in names if isinstance(n, ast.Name))


def _binds(*nodes: ast.AST) -> bool:
    """Whether moving these expressions into a lambda would change their meaning."""
    return any(isinstance(n, ast.NamedExpr) for node in nodes for n in ast.walk(node))


def rewrite(function: ast.FunctionDef, owner: str) -> None:
    """`owner` is the name of the class that the function is written in, if any."""
    declared: _Declared = {}
    for node in in_scope(function.body):
        if isinstance(node, ast.Global | ast.Nonlocal):
            declared |= dict.fromkeys(node.names, type(node))
    lower_jumps(function)
    rewriter = _Rewriter(function, declared, owner)
    local = sorted(_assigned(function.body) - declared.keys())
    start: list[ast.stmt] = [ast.copy_location(kind([name]), function) for name, kind in declared.items()]
    # Never run, but it keeps these names local when only the nested functions assign them.
    start.append(code(f"if False: {' = '.join(local)} = None", function))
    function.body = start + rewriter.statements(function.body)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef, declared: _Declared, owner: str) -> None:
        self.owner = owner
        self.declared, self.reads, self.numbers = declared, _reads(function), count()
        self.first_argument = next((a.arg for a in function.args.posonlyargs + function.args.args), None)

    def statements(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        self.generic_visit(module := ast.Module(statements, []))
        return module.body

    def _mangled(self, name: str) -> str:
        is_private = self.owner and name.startswith("__") and not name.endswith("__")
        return f"_{self.owner.lstrip('_')}{name}" if is_private else name

    def _call(self, text: str, at: Located, **parts: ast.expr) -> ast.Call:
        call = expression(f"{RUNTIME}.{text}", at, **{key: self.visit(part) for key, part in parts.items()})
        assert isinstance(call, ast.Call)
        return call

    def _function(
        self, at: ast.stmt, body: list[ast.stmt], names: set[str], parameter: str = ""
    ) -> ast.FunctionDef:
        function = code(f"def {PREFIX}block_{next(self.numbers)}({parameter}): pass", at)
        assert isinstance(function, ast.FunctionDef)
        kinds: _Declared = {
            name: ast.Global if self.declared.get(name) is ast.Global else ast.Nonlocal for name in names
        }
        shared = [ast.copy_location(kind([name]), at) for name, kind in sorted(kinds.items())]
        function.body[:0] = shared + self.statements(body)
        return function

    def _state(self, node: ast.stmt) -> tuple[set[str], ast.expr]:
        """The names that a statement assigns, and an expression that describes all that it may change."""
        names, inside = _assigned([node]), _reads(node)
        entries = [
            f"(lambda: {name}, {self.reads[name] > inside[name] or name.startswith(PREFIX)})"
            for name in sorted(names)
        ]
        containers = [ast.unparse(base) for base in _containers([node]) if ast.unparse(base) not in names]
        owners = [text.rpartition(".") for text in containers]
        changed = [
            f"(lambda: {owner or name}, {self._mangled(name) if owner else None!r})"
            for owner, _, name in owners
        ]
        return names, expression(f"{RUNTIME}.Changes([{', '.join(entries)}], [{', '.join(changed)}])", node)

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        names, state = self._state(node)
        branches = [self._function(node, body, names) for body in (node.body, node.orelse)]
        call = self._call(f"if_(TEST, {branches[0].name}, {branches[1].name})", node, TEST=node.test)
        call.args.append(state)
        return [*branches, ast.copy_location(ast.Expr(call), node)]

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        names, state = self._state(node)
        going = " and ".join([*(f"not {flag}" for flag in stops_of(node)), "TEST"])
        test = self._function(
            node, [ast.copy_location(ast.Return(expression(going, node, TEST=node.test)), node)], names
        )
        body = self._function(node, node.body, names)
        return [test, body, code(f"{RUNTIME}.while_({test.name}, {body.name}, STATE)", node, STATE=state)]

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        names, state = self._state(node)
        item = f"{PREFIX}item"
        take = ast.copy_location(ast.Assign([node.target], expression(item, node)), node)
        body = self._function(node, [take, *node.body], names, item)
        going = expression(" and ".join(f"not {flag}" for flag in stops_of(node)) or "True", node)
        call = self._call(f"for_(ITEMS, {body.name}, lambda: GOING)", node, ITEMS=node.iter, GOING=going)
        call.args.append(state)
        return [body, ast.copy_location(ast.Expr(call), node)]

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> ast.Pass:
        return ast.copy_location(ast.Pass(), node)

    visit_Nonlocal = visit_Global

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        """A nonlocal name can't be annotated."""
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.visit(ast.copy_location(plain, node))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        if can_rewrite(node):
            rewrite(node, self.owner)
        return node

    def visit_ClassDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_pattern = visit_MatchValue = visit_MatchClass = visit_ClassDef

    def visit_Assert(self, node: ast.Assert) -> ast.Expr:
        call = self._call(
            "assert_(TEST, lambda: WHY)", node, TEST=node.test, WHY=node.msg or ast.Constant(None)
        )
        return ast.copy_location(ast.Expr(call), node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        first, *rest = node.values
        if _binds(*rest):
            return self.generic_visit(node)
        right = rest[0] if len(rest) == 1 else ast.copy_location(ast.BoolOp(node.op, rest), node)
        name = "and_" if isinstance(node.op, ast.And) else "or_"
        return self._call(f"{name}(LEFT, lambda: RIGHT)", node, LEFT=first, RIGHT=right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return (
            self._call("not_(X)", node, X=node.operand)
            if isinstance(node.op, ast.Not)
            else self.generic_visit(node)
        )

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if _binds(node.body, node.orelse):
            return self.generic_visit(node)
        return self._call(
            "choose(TEST, lambda: A, lambda: B)", node, TEST=node.test, A=node.body, B=node.orelse
        )

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        (test, *more), (right, *rest) = node.ops, node.comparators
        if more and not _binds(node) and not any(isinstance(n, ast.Call) for n in ast.walk(right)):
            again = expression(ast.unparse(right), node)
            pair: list[ast.expr] = [ast.Compare(node.left, [test], [right]), ast.Compare(again, more, rest)]
            return self.visit(ast.fix_missing_locations(ast.copy_location(ast.BoolOp(ast.And(), pair), node)))
        if not more and isinstance(test, ast.Is | ast.IsNot) and getattr(right, "value", 0) is None:
            return self._call(f"is_none(X, {isinstance(test, ast.Is)})", node, X=node.left)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = getattr(node.func, "id", None)
        if name == "super" and not node.args and self.first_argument:
            return expression(f"super(__class__, {self.first_argument})", node)
        function, node.func = node.func, ast.Constant(None)
        self.generic_visit(node)
        node.func = function if name in _FRAME_BOUND else self._call("convert_call(F)", node, F=function)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.ctx, ast.Store):
            node.value = self._call(f"touch(X, {self._mangled(node.attr)!r})", node, X=node.value)
            return node
        if isinstance(node.ctx, ast.Load) and node.attr in ("shape", "size", "grad"):
            return self._call(f"{node.attr}_of(X)", node, X=node.value)
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.ctx, ast.Load) and not isinstance(
            node.slice, ast.Slice | ast.Tuple | ast.Constant
        ):
            return self._call("item(X, INDEX)", node, X=node.value, INDEX=node.slice)
        return self.generic_visit(node)
