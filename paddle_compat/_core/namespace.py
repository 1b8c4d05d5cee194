"""Subpackages that load on first use, and a helpful error for a name that we lack."""

import importlib
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from .errors import nearest


def lazy_names(
    module: str, elsewhere: Mapping[str, str] | None = None, starred: str = ""
) -> Callable[[str], Any]:
    """A `__getattr__` for a public module.

    It finds submodules and legacy paths, and the names in `elsewhere`, which maps a module (relative
    to `paddle_compat`) to the names, with spaces between them, that it lends to this one. `import *` gives
    those too, and the submodules in `starred`.
    """
    homes = {name: home for home, names in (elsewhere or {}).items() for name in names.split()}

    def __getattr__(name: str) -> Any:
        if name == "__all__" and homes:
            loaded = (own for own in vars(sys.modules[module]) if own[0] != "_" and own != "TYPE_CHECKING")
            return sorted({*loaded, *(lent for lent in homes if lent[0] != "_"), *starred.split()})
        if name.startswith("__"):
            raise AttributeError(name)
        if name in homes:
            value = getattr(importlib.import_module(f"paddle_compat.{homes[name]}"), name)
        elif hasattr(sys.modules[module], "__path__") and importlib.util.find_spec(f"{module}.{name}"):
            value = importlib.import_module(f"{module}.{name}")
        else:
            raise missing_name(module, name, [*vars(sys.modules[module]), *homes])
        setattr(sys.modules[module], name, value)
        return value

    def __dir__() -> list[str]:
        """For completion in a notebook or a shell."""
        found = pkgutil.iter_modules(vars(sys.modules[module]).get("__path__", []))
        return sorted({*vars(sys.modules[module]), *homes, *(m.name for m in found if m.name[0] != "_")})

    vars(sys.modules[module])["__dir__"] = __dir__
    return __getattr__


def missing_name(module: str, name: str, known: list[str]) -> Exception:
    """The error for a module's `__getattr__` to raise."""
    path = module.replace("paddle_compat", "paddle", 1)
    message = f"paddle_compat does not provide {path}.{name}."
    message += nearest(name, (other for other in known if not other.startswith("_")))
    # `from package import name` would replace an AttributeError's message with its own.
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe(1)))
    importing = next((c for c in callers if c != "__getattr__"), "") == "_handle_fromlist"
    return ImportError(message, name=path) if importing else AttributeError(message)
