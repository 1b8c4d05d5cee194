"""Writes `paddle_compat/_editor/`: the names that exist only at run time, in a form that editors can read.

    python tools/editor_stubs.py

A package's stub has its lazy names, its submodules, and the names that it imports one by one, which editors take
as private in a typed package. A package gets one by importing it under `TYPE_CHECKING`. They are `.py` files,
which never run, because Jedi doesn't follow `import *` into a `.pyi`.
"""

import ast
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import paddle_compat.distributed.auto_parallel
import paddle_compat.nn  # noqa: F401 (These two attach a few more members.)
from paddle_compat import Tensor
from paddle_compat._core.names.inventory import RENAMED
from paddle_compat._lent_down import LENT_DOWN

PACKAGE = Path(__file__).resolve().parents[1] / "paddle_compat"
FOLDER = PACKAGE / "_editor"
_HEADER = "# Written by tools/editor_stubs.py.\n"
#: Most files only lend names to their packages. These are modules in Paddle too.
_PUBLIC_FILES = (
    "autotune cpp_extension cuda datasets debugging dlpack download init io ops passes sharding".split()
)
_IMPORT = re.compile(r"from \.+_editor\.(\w+) import \*")


def _sources(file: Path) -> dict[str, list[str]]:
    """For each module, as a path under the package, the names that `file` takes from it."""
    parts = file.parent.relative_to(PACKAGE).parts
    sources: dict[str, list[str]] = {}
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level and not node.col_offset:
            module = ".".join([*parts[: len(parts) - node.level + 1], *filter(None, [node.module])])
            public = (alias for alias in node.names if (alias.asname or alias.name)[0] not in "_*")
            sources.setdefault(module, []).extend(f"{a.name} as {a.asname or a.name}" for a in public)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "_lazy_names" and node.args[1:]:
            for module, names in ast.literal_eval(node.args[1]).items():
                own = (name for name in names.split() if "." not in name)
                sources.setdefault(module, []).extend(f"{name} as {name}" for name in own)
    for module, paths in LENT_DOWN.items():
        own = (name for *owner, name in (path.split(".") for path in paths.split()) if tuple(owner) == parts)
        sources.setdefault(module, []).extend(f"{name} as {name}" for name in own)
    taken = {name.split()[-1] for names in sources.values() for name in names}
    for found in pkgutil.iter_modules([str(file.parent)]):
        is_public = found.ispkg or parts in ((), ("fluid",), ("dataset",)) or found.name in _PUBLIC_FILES
        if is_public and not (found.name in taken or found.name.startswith("_") or found.name == "migrate"):
            sources.setdefault(".".join(parts), []).append(f"{found.name} as {found.name}")
    if not parts:
        sources[""] += [f"{new} as {old}" for old, new in RENAMED.items()]
    return sources


def _package_stub(file: Path) -> Iterator[str]:
    exported = []
    for module, names in sorted(_sources(file).items()):
        pairs = sorted({tuple(name.split(" as ")) for name in names})
        exported += [alias for _, alias in pairs]
        if PACKAGE.joinpath(*module.split(".")) == file.parent:
            # Taken from the package by name, a submodule would lead Pyright back here.
            prefix = ".".join(filter(None, (PACKAGE.name, module)))
            yield from (f"import {prefix}.{name} as {alias}" for name, alias in pairs)
            continue
        listed = ", ".join(name if name == alias else f"{name} as {alias}" for name, alias in pairs)
        if pairs:
            yield from _wrapped(f"from ..{module} import ({listed})")
    yield from _wrapped(f"__all__ = {sorted(exported)}".replace("'", '"'))


def _wrapped(statement: str, indent: str = "") -> list[str]:
    return textwrap.wrap(statement, 110, initial_indent=indent, subsequent_indent=indent + "    ")


def _tensor_stub() -> Iterator[str]:
    """The members that are attached to Tensor from outside its class."""
    yield from (
        "# mypy: allow-untyped-defs, disable-error-code=empty-body",
        "from typing import Any",
        "",
        "from .._core.tensor import Tensor",
        "",
    )
    yield "class Attached:"
    own = set(re.findall(r"(?m)^    (?:def )?(\w+)", inspect.getsource(Tensor)))
    for name, member in sorted(vars(Tensor).items()):
        if name.startswith("_") or name in own:
            continue
        if not inspect.isfunction(member):
            yield f"    {name}: Any"
            continue
        signature = inspect.signature(member)
        first, *others = (p.replace(annotation=p.empty) for p in signature.parameters.values())
        others = [p if p.default is p.empty else p.replace(default=...) for p in others]
        rest = [first] if first.kind is first.VAR_POSITIONAL else []
        listed = str(inspect.Signature([*rest, *others]))[1:-1].replace("Ellipsis", "...")
        result = " -> Tensor" * (signature.return_annotation is Tensor)
        yield from _wrapped(f"def {name}(self{', ' * bool(listed)}{listed}){result}: ...", "    ")


def stubs() -> dict[str, str]:
    """Each file's name and text."""
    lines = {"tensor_members": _tensor_stub()}
    for file in PACKAGE.rglob("__init__.py"):
        if found := _IMPORT.search(file.read_text(encoding="utf-8")):
            lines[found[1]] = _package_stub(file)
    return {f"{name}.py": _HEADER + "".join(f"{line}\n" for line in text) for name, text in lines.items()}


if __name__ == "__main__":
    for old in FOLDER.glob("[!_]*.py"):
        old.unlink()
    for name, text in stubs().items():
        (FOLDER / name).write_text(text)
