"""Names that load on first use, and a helpful error for a name that we lack."""

import importlib
import importlib.machinery
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .errors import nearest

PACKAGE = "paddle_compat"
#: For each lent name, by its whole path, the module that holds it.
LENT: dict[str, str] = {}


def load_lent(path: str) -> object:
    return getattr(importlib.import_module(f"{PACKAGE}.{LENT[path]}"), path.rpartition(".")[2])


def lend(module: str, elsewhere: Mapping[str, str]) -> None:
    LENT.update({f"{module}.{name}": home for home, names in elsewhere.items() for name in names.split()})


def lent_to(module: str) -> list[str]:
    return [name for owner, _, name in (path.rpartition(".") for path in LENT) if owner == module]


def lazy_names(
    module: str, elsewhere: Mapping[str, str] | None = None, starred: str = ""
) -> Callable[[str], Any]:
    """A `__getattr__` for a public module.

    It finds submodules, and the names in `elsewhere`, which maps a module (relative to `paddle_compat`) to the
    names, with spaces between them, that it lends to this one. `import *` gives those too, and the submodules in
    `starred`. A dotted name, such as `utils.flatten`, is lent to a submodule of Paddle's that we have no file for.
    """
    lend(module, elsewhere or {})
    fields = vars(sys.modules[module])

    def __getattr__(name: str) -> Any:
        if name == "__all__" and (homes := lent_to(module)):
            loaded = (own for own in fields if own[0] != "_" and own != "TYPE_CHECKING")
            return sorted({*loaded, *(lent for lent in homes if lent[0] != "_"), *starred.split()})
        if name.startswith("__"):
            raise AttributeError(name)
        if f"{module}.{name}" in LENT:
            fields[name] = load_lent(f"{module}.{name}")
        elif importlib.machinery.PathFinder.find_spec(name, fields.get("__path__", [])):
            fields[name] = importlib.import_module(f"{module}.{name}")
        else:
            raise missing_name(module, name, fields)
        return fields[name]

    def __dir__() -> list[str]:
        """For completion in a notebook or a shell."""
        found = pkgutil.iter_modules(fields.get("__path__", []))
        return sorted({*fields, *lent_to(module), *(m.name for m in found if m.name[0] != "_")})

    fields["__dir__"] = __dir__
    return __getattr__


@dataclass(repr=False)
class _Missing:
    """An error's message. Most are caught, so the nearest names are looked for only when one is shown."""

    module: str
    name: str
    known: list[str]

    def __repr__(self) -> str:
        name, known = self.name, [*self.known, *lent_to(self.module)]
        suggestion = nearest(name, {other for other in known if other[0] != "_" or name[0] == "_"} - {name})
        return (
            f"paddle_compat does not provide {self.module.replace(PACKAGE, 'paddle', 1)}.{name}.{suggestion}"
        )


def missing_name(module: str, name: str, known: Iterable[str]) -> AttributeError:
    """The error for a module's `__getattr__` to raise."""
    return AttributeError(_Missing(module, name, list(known)))


def raised_here(error: AttributeError) -> Exception:
    """`from package import name` would replace an AttributeError's message with its own."""
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe(1)))
    importing = next((c for c in callers if c != "__getattr__"), "") == "_handle_fromlist"
    return ImportError(str(error)) if importing else error
