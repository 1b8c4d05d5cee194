"""From a function object to its rewritten twin, which keeps its file, lines, globals and closure."""

import ast
import copy
import inspect
import linecache
import textwrap
from collections.abc import Iterator
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from ..._core.checks import check_type
from .jumps import PREFIX
from .rewrite import RUNTIME, can_rewrite, rewrite


@lru_cache(maxsize=32)
def _parsed(source: str) -> ast.Module:
    return ast.parse(source)


def _definitions(node: ast.AST, owner: str) -> Iterator[tuple[ast.FunctionDef | ast.Lambda, str]]:
    """Each function below `node`, with the name of the class that it is written in."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.Lambda):
            yield child, owner
        yield from _definitions(child, child.name if isinstance(child, ast.ClassDef) else owner)


def _is_source_of(node: ast.FunctionDef | ast.Lambda, original: CodeType) -> bool:
    first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
    names = tuple(a.arg for a in node.args.posonlyargs + node.args.args)
    described = (getattr(node, "name", "<lambda>"), first, len(names))
    return described == (original.co_name, original.co_firstlineno, original.co_argcount)


def rewritten_tree(original: CodeType) -> tuple[ast.FunctionDef, str] | None:
    """The rewritten definition and its class's name, or None without source or for a generator."""
    try:
        tree = _parsed("".join(linecache.getlines(original.co_filename)))
    except SyntaxError:
        return None
    found = [pair for pair in _definitions(tree, "") if _is_source_of(pair[0], original)]
    if len(found) != 1:
        return None
    node, owner = copy.deepcopy(found[0])
    body: list[ast.stmt] = (
        node.body if isinstance(node, ast.FunctionDef) else [ast.copy_location(ast.Return(node.body), node)]
    )
    (function,) = ast.parse(f"def {PREFIX}function(): pass").body
    assert isinstance(function, ast.FunctionDef)
    function.args, function.body = node.args, body
    ast.copy_location(function, node)
    # The twin takes its defaults from the original, and needs no annotations.
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    if not can_rewrite(function):
        return None
    rewrite(function, owner)
    return ast.fix_missing_locations(function), owner


@lru_cache(maxsize=2048)
def _rewritten_code(original: CodeType, path: str) -> CodeType | None:
    """`path` is part of the key because code objects from different files may be equal."""
    if (found := rewritten_tree(original)) is None:
        return None
    function, owner = found
    # Compiled inside a function that has its free variables, and a class so that `__private` names mangle.
    module = ast.parse(
        f"class {owner or '_'}:\n def outer({', '.join([*original.co_freevars, RUNTIME])}): pass"
    )
    ((outer, _),) = _definitions(module, "")
    assert isinstance(outer, ast.FunctionDef)
    outer.body = [function]
    compiled = compile(module, path, "exec")
    for _ in range(3):
        compiled = next(constant for constant in compiled.co_consts if isinstance(constant, CodeType))
    return compiled.replace(co_name=original.co_name)


def converted(function: FunctionType, runtime: ModuleType) -> FunctionType:
    """The twin, or the function itself if it can't or needn't be rewritten."""
    original = function.__code__
    if RUNTIME in original.co_freevars:
        return function
    linecache.lazycache(original.co_filename, function.__globals__)
    if (new := _rewritten_code(original, original.co_filename)) is None:
        return function
    cells = dict(zip(original.co_freevars, function.__closure__ or ()), **{RUNTIME: CellType(runtime)})
    closure = tuple(cells.get(name) or CellType() for name in new.co_freevars)
    twin = FunctionType(new, function.__globals__, function.__name__, function.__defaults__, closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def func_to_source_code(function: Any, dedent: bool = True) -> str:
    """A function's source as it was written."""
    source = inspect.getsource(function)
    return textwrap.dedent(source) if dedent else source


def ast_to_source_code(ast_node: ast.AST) -> str:
    check_type(ast_node, "ast_node", ast.AST)
    return ast.unparse(ast.fix_missing_locations(ast_node)) + "\n"


def ast_to_func(ast_root: ast.AST, dyfunc: Any) -> tuple[Any, str]:
    """The function of `dyfunc`'s name that a tree defines, which sees its globals, and a name for its source."""
    source = ast_to_source_code(ast_root)
    path = f"<{dyfunc.__name__} {hash(source):x}>"
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    variables = {name: value for name, value in dyfunc.__globals__.items() if name != dyfunc.__name__}
    exec(compile(source, path, "exec"), variables)
    if dyfunc.__name__ not in variables:
        raise ValueError(f"The tree defines no function named {dyfunc.__name__}.")
    return variables[dyfunc.__name__], path
