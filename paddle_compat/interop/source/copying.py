"""Copying an op's entry into a generated file, with all that it calls, so that no logic is written twice."""

import ast
import builtins
import copy
import functools
import inspect
import math
import operator
import sys
from collections.abc import Callable, Collection, Mapping
from types import CodeType, FunctionType, ModuleType

import numpy as np
import torch

from ... import _torch_private as private
from ... import kernels
from ..._core import arrays, dtype, op_table, place
from ..._core.op_table import Op, parameter_name
from . import stand_ins
from .expressions import RESERVED, Text, as_code, identifier
from .pruning import bound_names, pruned

_PACKAGE = __name__.partition(".")[0]
#: Only these parts of the package can run alone.
_STANDALONE = tuple(
    f"{_PACKAGE}.{name}"
    for name in "_ops _core.checks _core.lod _core.op_table _core.random _core.samples _torch_private".split()
) + (stand_ins.__name__,)
_IMPORTS = {
    "torch.nn.functional": ("F", "import torch.nn.functional as F"),
    "torch.nn": ("nn", "from torch import nn"),
    "numpy": ("np", "import numpy as np"),
}
_LIBRARIES = (
    torch,
    torch.nn.functional,
    torch.special,
    torch.linalg,
    torch.fft,
    math,
    operator,
    np,
    builtins,
)
_RESIZERS = (*private.upsample.values(), *private.upsample_antialiased.values())
_INSTEAD: dict[int, object] = {
    id(theirs): ours
    for theirs, ours in (
        (dtype.torch_dtype, stand_ins.torch_dtype),
        (arrays.from_numpy, stand_ins.from_numpy),
        (place.current_device, torch.get_default_device),
        (op_table.UNKNOWN, None),
        (kernels.matmul, torch.matmul),
        (private.batch_norm_any_backend, stand_ins.batch_norm_any_backend),
        *((kernel, getattr(torch.ops.aten, kernel.__name__)) for kernel in _RESIZERS),
    )
}
_ATEN = type(torch.ops.aten.add)


@functools.cache
def _definitions(module: str) -> list[ast.FunctionDef | ast.Lambda | ast.ClassDef]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef)]


def _is_source_of(node: ast.AST, compiled: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = min([node.lineno, *(part.lineno for part in node.decorator_list)])
        return (node.name, first) == (compiled.co_name, compiled.co_firstlineno)
    if not isinstance(node, ast.Lambda) or ("<lambda>", node.lineno) != (
        compiled.co_name,
        compiled.co_firstlineno,
    ):
        return False
    # Several lambdas may start on one line.
    whole = compile(ast.Expression(node), "<lambda>", "eval")
    own = next(item for item in whole.co_consts if isinstance(item, CodeType))
    names = [{*c.co_names, *c.co_freevars, *c.co_varnames} for c in (own, compiled)]
    return names[0] == names[1]


def _tree_of(function: FunctionType) -> ast.FunctionDef:
    found = [node for node in _definitions(function.__module__) if _is_source_of(node, function.__code__)]
    if len({ast.dump(node) for node in found}) != 1:
        raise NotImplementedError(f"the source of {function.__qualname__} can't be found")
    node = copy.deepcopy(found[0])
    if isinstance(node, ast.Lambda):
        tree = ast.parse("def function(): pass").body[0]
        assert isinstance(tree, ast.FunctionDef)
        tree.args, tree.body = node.args, [ast.Return(node.body)]
        return tree
    assert isinstance(node, ast.FunctionDef)
    node.decorator_list = []
    return node


def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _is_ours(value: object) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return isinstance(module, str) and module.partition(".")[0] == _PACKAGE


def _is_literal(value: object) -> bool:
    if isinstance(value, tuple | list):
        return type(value) in (tuple, list) and all(map(_is_literal, value))
    return (
        value is None
        or isinstance(value, bool | int | str)
        or isinstance(value, float)
        and math.isfinite(value)
    )


class _Resolver(ast.NodeTransformer):
    """Points each free name of one definition at its copy, or its import."""

    def __init__(self, library: "Library", outer: Mapping[str, object], own: Collection[str]) -> None:
        self.library, self.outer, self.own = library, outer, own

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.own or node.id not in self.outer:
            return node
        return self._reference(self.outer[node.id], node.id)

    def _reference(self, value: object, hint: str) -> ast.expr:
        text = self.library.reference(value, hint)
        is_hidden = text.partition(".")[0] in self.own  # It was imported under another name for that reason.
        return _parsed(self.library.alias(text, hint) if is_hidden else text)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = node.value
        if isinstance(owner, ast.Name) and owner.id not in self.own:
            if isinstance(module := self.outer.get(owner.id), ModuleType) and _is_ours(module):
                return self._reference(getattr(module, node.attr), node.attr)
        return self.generic_visit(node)


class Library:
    """The imports and the definitions that a generated file has ahead of its classes."""

    def __init__(self, taken: Collection[str] = ()) -> None:
        self.imports: set[str] = set()
        self.definitions: list[str] = []
        self.names = {*RESERVED, *taken, "np", "math", "operator"}
        #: By id, each thing that has been copied, and its name in the file.
        self._copied: dict[int, tuple[object, str]] = {}

    def entry(self, entry: Op, fixed: Mapping[str, object]) -> tuple[str, set[str]]:
        """Copy an entry for calls in which some parameters are always `fixed`. Gives its name, and those it lost."""
        function = entry_function(entry)
        tree = _tree_of(function)
        stored = bound_names(ast.Module(tree.body, []))
        fixed = {name: value for name, value in fixed.items() if name not in stored and _is_literal(value)}
        name = self._new_name(entry.type if self._is_generic(function) else function.__name__)
        self._define_function(function, tree, name, fixed)
        return name, set(fixed)

    def _is_generic(self, function: FunctionType) -> bool:
        return "<locals>" in function.__qualname__ or function.__name__.strip("_") in self.names

    def _new_name(self, hint: str) -> str:
        stem = hint.strip("_<>")
        name = "_" * hint.startswith("_") + identifier(f"{stem}_op" if hint in self.names else stem)
        while name in self.names:
            name += "_"
        self.names.add(name)
        return name

    def alias(self, text: str, hint: str) -> str:
        self.definitions.append(f"{(name := self._new_name(hint))} = {text}")
        return name

    def reference(self, value: object, hint: str = "function") -> str:
        """An expression for something that copied code refers to."""
        value = _INSTEAD.get(id(value), value)
        if id(value) in self._copied:
            return self._copied[id(value)][1]
        if isinstance(value, ModuleType):
            return self._imported(value)
        if isinstance(value, type) and _is_ours(value) and issubclass(value, Exception):
            return next(base.__name__ for base in value.__mro__ if base.__module__ == "builtins")
        if _is_ours(value) and callable(value):
            return self._copy(inspect.unwrap(value), hint)
        if callable(value) and not isinstance(value, functools.partial):
            return self._foreign(value)
        text = self._constant(value, hint)
        if not hint.isupper() and not isinstance(value, dict):
            return text
        self._copied[id(value)] = value, (name := self.alias(text, hint))
        return name

    def _constant(self, value: object, hint: str) -> str:
        def inner(item: object, hint: str = "function") -> str:
            return self.reference(item, hint.lower())

        if isinstance(value, dict):
            pairs = (f"{inner(key)}: {inner(item, str(key))}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, set | frozenset):
            return f"{{{', '.join(sorted(map(inner, value)))}}}" if value else "set()"
        if isinstance(value, tuple | list) and not _is_literal(value):
            items = "".join(f"{inner(item)}, " for item in value)
            return f"[{items}]" if isinstance(value, list) else f"({items})"
        if isinstance(value, slice):
            return f"slice({value.start}, {value.stop}, {value.step})".replace("None, None, ", "")
        if isinstance(value, functools.partial):
            keywords = (f"{key}={inner(item)}" for key, item in value.keywords.items())
            given = ", ".join([inner(value.func), *map(inner, value.args), *keywords])
            return f"{self._foreign(functools.partial)}({given})"
        try:
            literal = as_code(value)
        except NotImplementedError:
            raise NotImplementedError(f"it needs {_PACKAGE}'s `{hint}`") from None
        assert isinstance(literal, Text)
        return literal.text

    def _imported(self, module: ModuleType) -> str:
        name = module.__name__
        if _is_ours(module):
            raise NotImplementedError(f"it needs {name}")
        alias, line = _IMPORTS.get(
            name, (name, "import torch" if name.startswith("torch.") else f"import {name}")
        )
        self.imports.add(line)
        self.names.add(alias.partition(".")[0])
        return alias

    def _foreign(self, value: object) -> str:
        name = getattr(value, "__name__", "")
        if isinstance(value, _ATEN):
            return f"torch.ops.aten.{name}"
        if getattr(torch.Tensor, name, None) is value:
            return f"torch.Tensor.{name}"
        for module in _LIBRARIES:
            if found := [key for key, item in vars(module).items() if item is value]:
                name = name if name in found else min(found, key=len)
                return name if module is builtins else f"{self._imported(module)}.{name}"
        home = (getattr(value, "__module__", None) or "").lstrip("_")
        if name.startswith("_") or getattr(sys.modules.get(home), name, None) is not value:
            raise NotImplementedError(f"it needs {value!r}, which can't be imported")
        self.imports.add(f"from {home} import {name}")
        self.names.add(name)
        return name

    def _copy(self, value: object, hint: str) -> str:
        if id(value) in self._copied:
            return self._copied[id(value)][1]
        if not (isinstance(value, FunctionType | type) and value.__module__.startswith(_STANDALONE)):
            raise NotImplementedError(f"it needs {value.__module__}.{getattr(value, '__name__', hint)}")
        name = self._new_name(f"_{hint.strip('_')}" if value.__name__ == "<lambda>" else value.__name__)
        self._copied[id(value)] = value, name
        if isinstance(value, FunctionType):
            self._define_function(value, _tree_of(value), name, {})
        else:
            found = (n for n in _definitions(value.__module__) if getattr(n, "name", "") == value.__name__)
            tree = copy.deepcopy(next(node for node in found if isinstance(node, ast.ClassDef)))
            self._define(tree, name, vars(sys.modules[value.__module__]), {})
        return name

    def _define_function(
        self, function: FunctionType, tree: ast.FunctionDef, name: str, fixed: Mapping[str, object]
    ) -> None:
        cells = zip(function.__code__.co_freevars, function.__closure__ or ())
        enclosed = {key: cell.cell_contents for key, cell in cells}
        constants = {key: value for key, value in enclosed.items() if _is_literal(value)} | dict(fixed)
        # A default is what it was when the function was made, so each becomes a name for that value.
        given, defaults = tree.args, {}
        for parameter in inspect.signature(function, follow_wrapped=False).parameters.values():
            if parameter.default is not parameter.empty:
                defaults[f"{parameter.name} default"] = parameter.default
        given.args = [arg for arg in given.args if arg.arg not in fixed]
        given.kwonlyargs = [arg for arg in given.kwonlyargs if arg.arg not in fixed]

        def default_of(arg: ast.arg) -> ast.expr | None:
            return ast.Name(key, ast.Load()) if (key := f"{arg.arg} default") in defaults else None

        given.defaults = [*filter(None, map(default_of, given.args))]
        given.kw_defaults = [*map(default_of, given.kwonlyargs)]
        self._define(tree, name, function.__globals__ | enclosed | defaults, constants)

    def _define(
        self,
        tree: ast.FunctionDef | ast.ClassDef,
        name: str,
        outer: Mapping[str, object],
        constants: Mapping[str, object],
    ) -> None:
        own, tree.name = bound_names(tree), name
        if isinstance(tree, ast.ClassDef):  # A method's name isn't in scope inside the methods.
            own -= {item.name for item in tree.body if isinstance(item, ast.FunctionDef)}
        literals = {
            key: _parsed(self._constant(value, key)) for key, value in constants.items() if key not in own
        }
        done = _Resolver(self, outer, own).visit(pruned(tree, literals))
        for node in ast.walk(done):  # `unparse` would put brackets round these.
            if (
                isinstance(node, ast.Return | ast.Assign)
                and isinstance(node.value, ast.Tuple)
                and node.value.elts[1:]
            ):
                node.value = ast.Name(ast.unparse(node.value)[1:-1])
        self.definitions.append(ast.unparse(ast.fix_missing_locations(done)))


def entry_function(entry: Op) -> FunctionType:
    """The function as it was written, also where the table wraps it to take an attribute called `lambda`."""
    function: Callable[..., object] = entry.fn
    if any(parameter_name(attr) != attr for attr in entry.attrs):
        function = inspect.getclosurevars(function).nonlocals.get("fn", function)
    function = inspect.unwrap(function)
    if not isinstance(function, FunctionType) or not function.__module__.startswith(_STANDALONE):
        raise NotImplementedError("it was added from outside this package")
    return function


@functools.cache
def lod_use(entry: Op) -> str:
    """Whether the entry "writes" offsets, only "reads" them, or does neither."""
    library = Library()
    library.entry(entry, {})
    text = "".join(library.definitions)
    return "writes" if ".paddle_lod =" in text else "reads" if "paddle_lod" in text else ""
