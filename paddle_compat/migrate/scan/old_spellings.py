"""Where code uses what Python and other libraries have since dropped."""

import ast
import re
from collections.abc import Callable, Iterator

from ..._old_libraries import SPELLINGS, Spelling

_BY_PATH = {spelling.path: spelling for spelling in SPELLINGS}
#: Methods, which are recognised by name in a file that imports their library.
_METHODS = {s.name.rpartition(".")[2]: s for s in SPELLINGS if re.match(r"[A-Z]\w*\.", s.name)}
_LIBRARIES = re.compile("|".join(sorted({spelling.module.partition(".")[0] for spelling in SPELLINGS})))


def _passes(keyword: str, position: int) -> Callable[[ast.Call], bool]:
    return lambda call: len(call.args) > position or any(k.arg in (keyword, None) for k in call.keywords)


def _samples_a_set(call: ast.Call) -> bool:
    return bool(
        call.args and re.fullmatch(r"\{.*\}|set\(.*\)|.*\.(keys|items)\(\)", ast.unparse(call.args[0]))
    )


#: For a function that is still there: whether a call is one of the old kind.
_IS_OLD_CALL: dict[str, Callable[[ast.Call], bool]] = {
    "yaml.load": lambda call: not _passes("Loader", 1)(call),
    "yaml.load_all": lambda call: not _passes("Loader", 1)(call),
    "numpy.fromstring": lambda call: not _passes("sep", 3)(call),
    "numpy.reshape": lambda call: any(k.arg == "newshape" for k in call.keywords),
    "json.loads": lambda call: any(k.arg == "encoding" for k in call.keywords),
    "random.sample": _samples_a_set,
}


def may_have_old_spellings(text: str) -> bool:
    return bool(_LIBRARIES.search(text))


class SpellingFinder:
    """For one file. Give it a notebook's cells in order."""

    def __init__(self) -> None:
        self._variables: dict[str, str] = {}
        self._imported: set[str] = set()

    def _path(self, node: ast.AST) -> str:
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        root = self._variables.get(getattr(node, "id", ""))
        return ".".join([root, *reversed(attributes)]) if root else ""

    def _note_imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[tuple[Spelling, int]]:
        for alias in node.names:
            is_from = isinstance(node, ast.ImportFrom)
            path = f"{getattr(node, 'module', '')}.{alias.name}" if is_from else alias.name
            variable = alias.asname or alias.name.partition(".")[0]
            self._variables[variable] = path if is_from or alias.asname else variable
            self._imported |= {path, path.rpartition(".")[0], path.partition(".")[0]}
            if is_from and path in _BY_PATH and _BY_PATH[path].kind in ("renamed", "removed"):
                yield _BY_PATH[path], alias.lineno

    def find(self, tree: ast.Module) -> Iterator[tuple[Spelling, int]]:
        """Each old spelling, with its line."""
        nodes = list(ast.walk(tree))
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                yield from self._note_imports(node)
        for node in nodes:
            if isinstance(node, ast.Call) and (path := self._path(node.func)) in _IS_OLD_CALL:
                if _IS_OLD_CALL[path](node):
                    yield _BY_PATH[path], node.lineno
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                if spelling := self._spelling(node):
                    yield spelling, node.lineno

    def _spelling(self, node: ast.Attribute) -> Spelling | None:
        path = self._path(node)
        if spelling := _BY_PATH.get(path):
            is_there = spelling.kind == "changed" or (spelling.kind == "loaded" and path in self._imported)
            return None if is_there else spelling
        method = None if path else _METHODS.get(node.attr)
        return method if method and method.module.partition(".")[0] in self._imported else None
