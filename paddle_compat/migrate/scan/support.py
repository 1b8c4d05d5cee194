"""Whether a name, and a call to it, works here. The answer comes from the live package, not from a list."""

import ast
import importlib
import inspect
import warnings
from functools import cache
from typing import Any, NamedTuple, NoReturn

from ..._core.alias import PACKAGE
from ..._core.names.stand_ins import is_stand_in

#: Importing these would start a program.
_ENTRY_POINTS = ("__main__", "migrate")


class Found(NamedTuple):
    value: Any = None
    #: Why the name doesn't work, or nothing if it does.
    reason: str = ""
    #: Only a run can tell: it is a layer's own attribute, or belongs to a global that is set later.
    is_open: bool = False


@cache
def lookup(name: str, as_module: bool = False) -> Found:
    """`name` starts with `paddle`. With `as_module`, it must be one that `import` accepts."""
    owner_name, _, leaf = name.rpartition(".")
    if not owner_name:
        return Found(importlib.import_module(PACKAGE))
    owner = lookup(owner_name, as_module)
    if owner.reason or leaf in _ENTRY_POINTS:
        return Found(reason=owner.reason or "missing")
    if owner.is_open or owner.value is None:
        return Found(is_open=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            if not as_module:
                value = getattr(owner.value, leaf)
                return Found(reason="missing") if is_stand_in(value) else Found(value)
        except NotImplementedError as error:
            return Found(reason=str(error).partition(": ")[2].partition(". ")[0] or "refused")
        except (AttributeError, ImportError):
            if inspect.isclass(owner.value) and hasattr(owner.value, "__getattr__"):
                return Found(is_open=True)
        try:
            return Found(importlib.import_module(PACKAGE + name.removeprefix("paddle")))
        except ImportError:
            # A module may be named like a function, as `amp.auto_cast` is.
            module = None if as_module else lookup(owner_name, as_module=True).value
            return (
                Found(getattr(module, leaf)) if module and hasattr(module, leaf) else Found(reason="missing")
            )


def is_class(name: str) -> bool:
    return not name.endswith(")") and inspect.isclass(lookup(name).value)


@cache
def _keywords(name: str) -> frozenset[str] | None:
    """The keywords that a function takes, or None if it takes any."""
    try:
        parameters = inspect.signature(lookup(name).value, follow_wrapped=False).parameters
    except (TypeError, ValueError):
        return None
    return None if any(p.kind is p.VAR_KEYWORD for p in parameters.values()) else frozenset(parameters)


@cache
def _refuses(name: str) -> bool:
    """Some names exist so that imports succeed. They say with `NoReturn` that a call is an error."""
    value = lookup(name).value
    function = value.__init__ if inspect.isclass(value) else value
    return inspect.isroutine(function) and getattr(function, "__annotations__", {}).get("return") is NoReturn


def why_unsupported(name: str, call: ast.Call | None, as_module: bool) -> str:
    """Nothing, for a use that works."""
    if reason := lookup(name, as_module).reason:
        return reason
    if call is None:
        return ""
    if _refuses(name):
        return "imports, but a call is refused"
    known = _keywords(name)
    unknown = [k.arg for k in call.keywords if k.arg and known is not None and k.arg not in known]
    return f"has no parameter {', '.join(unknown)}" if unknown else ""
