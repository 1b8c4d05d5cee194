"""Whether the line that asks for a name has a fallback for its absence. Such a line gets no stand-in."""

import ast
import linecache
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import FrameType

from ..errors import is_ours

_CATCHES_ALL = {"Exception", "BaseException"}
_CATCHES_IMPORT = {"ImportError", "ModuleNotFoundError"}
#: Functions that test for a name: which argument is the name, and how many make it a test.
_PROBES = {"hasattr": (1, 2), "getattr": (1, 3), "find_spec": (0, 1)}


def _asking_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe(1)
    while frame and (
        is_ours(frame.f_code.co_filename) or str(frame.f_globals.get("__name__")).startswith("importlib")
    ):
        frame = frame.f_back
    return frame


@lru_cache(maxsize=8)
def _parse(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def _covers(node: ast.AST, line: int) -> bool:
    """True too for the nodes that have no lines, such as the items of a `with`."""
    first = getattr(node, "decorator_list", None) or [node]
    return bool(getattr(first[0], "lineno", line) <= line <= getattr(node, "end_lineno", line))


def _nodes_at(node: ast.AST, line: int) -> Iterator[ast.AST]:
    """From the outside in."""
    yield node
    for child in ast.iter_child_nodes(node):
        if _covers(child, line):
            yield from _nodes_at(child, line)


def _last_word(node: ast.AST) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _probes(node: ast.AST, name: str, is_spelled: bool) -> bool:
    if not isinstance(node, ast.Call) or _last_word(node.func) not in _PROBES:
        return False
    position, count = _PROBES[_last_word(node.func)]
    if len(node.args) < count:
        return False
    asked = node.args[position]
    return str(asked.value).rpartition(".")[2] == name if isinstance(asked, ast.Constant) else not is_spelled


def _catches(handler: ast.ExceptHandler, errors: set[str]) -> bool:
    return handler.type is None or any(_last_word(node) in errors for node in ast.walk(handler.type))


def _falls_back(block: ast.Try, errors: set[str], is_bound: bool, works: Callable[[str], bool]) -> bool:
    """Not if it gives up, tries another of Paddle's names in vain, or only leaves the name undefined."""
    handler = next(handler for handler in block.handlers if _catches(handler, errors))
    instead = [path for node in ast.walk(handler) for path in _imported(node)]
    if isinstance(handler.body[-1], ast.Raise):
        return False
    if not all(works(path) for path in instead if path.startswith("paddle.")):
        return False
    is_idle = all(isinstance(node, ast.Pass | ast.Expr) for node in handler.body)
    return is_bound or not is_idle or not all(map(_imported, [*block.body, *block.orelse]))


def has_fallback(name: str, works: Callable[[str], bool]) -> bool:
    """For the program's line that is now asking for `name`. `works` says whether a path of Paddle's does."""
    frame = _asking_frame()
    if frame is None:
        return False
    line, source = frame.f_lineno, "".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals))
    nodes = list(_nodes_at(_parse(source), line or 0))
    errors = set()
    if any(name in path.split(".") for node in nodes for path in _imported(node)):
        errors = _CATCHES_IMPORT | _CATCHES_ALL
    elif any(isinstance(node, ast.Attribute) and node.attr == name for node in nodes):
        errors = {"AttributeError"} | _CATCHES_ALL
    if any(_probes(node, name, bool(errors)) for node in nodes):
        return True
    for node in reversed(nodes) if errors else ():
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == frame.f_code.co_name:
            break
        if isinstance(node, ast.Try) and any(_covers(part, line) for part in node.body):
            if any(_catches(handler, errors) for handler in node.handlers):
                return _falls_back(node, errors, name in frame.f_locals, works)
        if isinstance(node, ast.With) and any(_suppresses(item.context_expr, errors) for item in node.items):
            return True
    return False


def _suppresses(node: ast.expr, errors: set[str]) -> bool:
    is_suppress = isinstance(node, ast.Call) and _last_word(node.func) == "suppress"
    return is_suppress and any(_last_word(part) in errors for part in ast.walk(node))
