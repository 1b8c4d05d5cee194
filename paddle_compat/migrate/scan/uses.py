"""Each use of a Paddle name in a syntax tree, followed through imports, aliases and scopes."""

import ast
import builtins
import re
from collections import ChainMap, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from .files import ROOTS, Location
from .support import MISSING, is_class, is_paddles, lookup

_CAUGHT = {"ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"}
#: A condition that asks what this Paddle has: a name, a version or a kind of device.
_PROBE = re.compile(r"hasattr\(|find_spec\(|is_compiled_with_(?!cuda)|(?i:paddle\w*\.?_*version)")
#: After a class's name, in what a variable stands for: an instance of it.
_INSTANCE = "()"

#: What each variable stands for: a dotted name under `paddle`, or None for anything else.
Scope = ChainMap[str, str | None]


@dataclass(frozen=True, slots=True)
class Use:
    name: str
    at: Location
    #: The call, if the name is called here.
    call: ast.Call | None = None
    #: The code expects that the name may be missing, in a `try` or behind a test.
    guarded: bool = False
    #: An import statement needs a module of this name, and not just an attribute.
    as_module: bool = False
    #: It runs as its file is imported.
    at_import: bool = False


def _under_paddle(name: str | None) -> str | None:
    root, dot, rest = (name or "").partition(".")
    return f"paddle{dot}{rest}" if root in ROOTS else None


class UseFinder(ast.NodeVisitor):
    """Give it a file's trees in order with `read`, and then call `finish`."""

    def __init__(self, own: set[str]) -> None:
        """The names under `paddle` that the code sets are added to `own`."""
        self._own, self._at_import = own, True
        self.uses: list[Use] = []
        self._scope: Scope = ChainMap()
        self._at, self._guarded, self._in_handler = Location(""), False, False
        #: The modules of `from ... import *`, with None for one that isn't Paddle's.
        self._stars: list[str | None] = []
        #: Function bodies wait until the scope around them is complete, as they do when they run.
        self._waiting: deque[tuple[Any, Scope, Location, bool]] = deque()
        self._in_class: Scope | None = None

    def read(self, tree: ast.Module, at: Location) -> None:
        self._at = at
        self.visit(tree)

    def finish(self) -> list[Use]:
        self._at_import = False
        while self._waiting:
            function, scope, self._at, self._guarded = self._waiting.popleft()
            names = (node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg))
            self._scope = scope.new_child(dict.fromkeys(names))
            self._visit_all(function.body if isinstance(function.body, list) else [function.body])
        return sorted(self.uses, key=lambda use: (use.at.cell or 0, use.at.line or 0))

    def _add(self, name: str, node: Any, call: ast.Call | None = None, as_module: bool = False) -> None:
        at = Location(self._at.file, self._at.cell, node.lineno)
        self.uses.append(Use(name, at, call, self._guarded, as_module, self._at_import))

    def _bind(self, variable: str, meaning: str | None) -> None:
        """A handler's fallback, such as `paddle = None`, doesn't hide what the `try` imported."""
        if not (self._in_handler and meaning is None and variable in self._scope):
            self._scope[variable] = meaning

    def _visit_all(self, nodes: Iterable[ast.AST | None], guarded: bool = False) -> None:
        before, self._guarded = self._guarded, self._guarded or guarded
        for node in filter(None, nodes):
            self.visit(node)
        self._guarded = before

    def _meaning(self, node: ast.AST, called: bool = False) -> str | None:
        """The Paddle name that an expression stands for."""
        if isinstance(node, ast.Name):
            return self._scope[node.id] if node.id in self._scope else self._starred(node.id, called)
        if isinstance(node, ast.Attribute):
            owner = self._meaning(node.value)
            if owner and owner.endswith(_INSTANCE):
                # An instance's fields can't be known from its class, but its methods can.
                return f"{owner.removesuffix(_INSTANCE)}.{node.attr}" if called else None
            return owner and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Call):
            return None
        function = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        text = getattr(node.args[-1], "value", None) if node.args else None
        if isinstance(text, str) and all(map(str.isidentifier, text.split("."))):
            if function == "import_module" or (function == "__import__" and "." not in text):
                return _under_paddle(text)
            if function == "getattr" and len(node.args) == 2:
                return self._meaning(ast.Attribute(node.args[0], text), called)
        made = self._meaning(node.func)
        return made + _INSTANCE if made and is_class(made) else None

    def _starred(self, variable: str, called: bool) -> str | None:
        if not self._stars or hasattr(builtins, variable) or variable.startswith("_"):
            return None
        names = [f"{module}.{variable}" for module in reversed(self._stars) if module]
        unknown = next(filter(is_paddles, names), None) if called and None not in self._stars else None
        return next((name for name in names if not lookup(name).reason), unknown)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            name = _under_paddle(alias.name)
            if name:
                self._add(name, node, as_module=True)
            self._bind(
                alias.asname or alias.name.partition(".")[0], name if alias.asname else name and "paddle"
            )

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = None if node.level else _under_paddle(node.module)
        is_missing = bool(module and lookup(module, True).reason == MISSING != lookup(module).reason)
        if module and (is_missing or node.names[0].name == "*"):
            self._add(module, node, as_module=True)
        for alias in node.names:
            if alias.name == "*":
                self._stars.append(module)
                continue
            name = module and f"{module}.{alias.name}"
            if name and not is_missing:
                self._add(name, alias)
            self._bind(alias.asname or alias.name, name)

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id, None)
        else:
            self._use(node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if isinstance(node.ctx, ast.Store) and (owner := self._meaning(node.value)):
            self._own.add(f"{owner}.{node.attr}")
        if not (isinstance(node.ctx, ast.Load) and self._use(node)):
            self.visit(node.value)

    def _use(self, node: ast.expr, call: ast.Call | None = None) -> bool:
        name = self._meaning(node, called=call is not None)
        if name is None or name.endswith(_INSTANCE):
            return False
        while "." in name and lookup(name).is_open:  # Such as `paddle.__version__.split`.
            name, call = name.rpartition(".")[0], None
        self._add(name, node, call)
        while isinstance(node, ast.Attribute):
            node = node.value
        if isinstance(node, ast.Call) and (self._meaning(node) or "").endswith(_INSTANCE):
            self.visit(node)
        return True

    def visit_Call(self, node: ast.Call) -> None:
        if getattr(node.func, "id", "") == "setattr" and len(node.args) == 3:
            self._own.add(f"{self._meaning(node.args[0])}.{getattr(node.args[1], 'value', '')}")
        if self._use(node):
            return
        if not self._use(node.func, node):
            self.visit(node.func)
        self._visit_all([*node.args, *node.keywords])

    def visit_Constant(self, node: ast.Constant) -> None:
        pass

    def visit_Assign(self, node: ast.Assign) -> None:
        self._assign(node.targets, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign([node.target], node.value)

    def _assign(self, targets: Sequence[ast.expr], value: ast.expr) -> None:
        self.visit(value)
        pairs = [(target, value) for target in targets]
        if isinstance(value, ast.Tuple) and len(getattr(targets[0], "elts", ())) == len(value.elts):
            pairs[:1] = zip(getattr(targets[0], "elts", ()), value.elts)
        for target, meaning in [(target, self._meaning(item)) for target, item in pairs]:
            if isinstance(target, ast.Name):
                self._bind(target.id, meaning)
            else:
                self.visit(target)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        for decorator in node.decorator_list:
            is_bare = not isinstance(decorator, ast.Call)
            self.visit(ast.Call(decorator, [ast.Constant(None)], []) if is_bare else decorator)
        self._visit_annotation(node.returns)
        self.visit_Lambda(node)
        self._bind(node.name, None)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_arg(self, node: ast.arg) -> None:
        self._visit_annotation(node.annotation)

    def _visit_annotation(self, node: ast.expr | None) -> None:
        before, self._at_import = self._at_import, self._at_import and "annotations" not in self._scope
        self._visit_all([node])
        self._at_import = before

    def visit_Lambda(self, node: ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.visit(node.args)
        scope = self._scope if self._in_class is None else self._in_class
        self._waiting.append((node, scope, self._at, self._guarded))

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all([*node.decorator_list, *node.bases, *node.keywords])
        outer, in_class = self._scope, self._in_class
        # A method doesn't see its class's variables.
        self._scope, self._in_class = outer.new_child(), outer if in_class is None else in_class
        self._visit_all(node.body)
        self._scope, self._in_class = outer, in_class
        self._bind(node.name, None)

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        self._scope = self._scope.new_child()
        for loop in node.generators:
            self._visit_all([loop.iter, loop.target, *loop.ifs])
        self._visit_all([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        self._scope = self._scope.parents

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_Try(self, node: ast.Try) -> None:
        def recovers(handler: ast.ExceptHandler) -> bool:
            caught = {getattr(name, "id", "") for name in ast.walk(handler.type)} if handler.type else _CAUGHT
            return bool(caught & _CAUGHT) and not isinstance(handler.body[-1], ast.Raise)

        # A `try` around a whole program catches errors, but has no other way to do the work.
        is_probe = len(node.body) <= 3 or all(isinstance(s, ast.Import | ast.ImportFrom) for s in node.body)
        start = len(self.uses)
        self._visit_all(node.body, is_probe and any(map(recovers, node.handlers)))
        # The fallback never runs if we have what the `try` asks for.
        tried = self.uses[start:]
        is_spare = is_probe and bool(tried) and not any(lookup(use.name).reason for use in tried)
        before, self._in_handler = self._in_handler, True
        scope, self._scope = self._scope, self._scope.new_child() if is_spare else self._scope
        self._visit_all(node.handlers, is_spare)
        self._scope, self._in_handler = scope, before
        self._visit_all([*node.orelse, *node.finalbody])

    def visit_If(self, node: ast.If | ast.IfExp) -> None:
        start = len(self.uses)
        self.visit(node.test)
        asks_paddle = len(self.uses) > start or "version" in ast.dump(node.test).lower()
        is_probe = asks_paddle and bool(_PROBE.search(ast.unparse(node.test)))
        before = self._at_import
        for branch in (node.body, node.orelse):
            is_spared = branch is node.body and re.search("__name__|TYPE_CHECKING", ast.dump(node.test))
            self._at_import = before and not is_spared
            self._visit_all(branch if isinstance(branch, list) else [branch], is_probe)
        self._at_import = before

    visit_IfExp = visit_If
