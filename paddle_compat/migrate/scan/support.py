"""Whether a name, and a call to it, works here. The answer comes from the live package, not from a list."""

import ast
import inspect
import warnings
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from ..._core.choice import choice
from ..._core.level import LEVELS
from ..._core.names import lookup as names
from ..._core.names.inventory import filed, release

MISSING, REFUSED = "missing", "imports, but a call is refused"


class Found(NamedTuple):
    value: Any = None
    #: Why the name doesn't work, or nothing if it does.
    reason: str = ""
    #: It is no name of Paddle's, but an attribute of a value, such as `__version__.split`, or of a layer.
    is_open: bool = False


def is_paddles(name: str) -> bool:
    """Whether some release has the whole name."""
    return any(release(level).known_part(name)[0] == name for level in LEVELS)


def lookup(name: str, as_module: bool = False) -> Found:
    """`name` starts with `paddle`. With `as_module`, it must be one that `import` accepts."""
    return _lookup(name, as_module, choice.level and choice.level.name)


@cache
def _lookup(name: str, as_module: bool, level: str | None) -> Found:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        value = names.resolve(name)
    owner_name = name.rpartition(".")[0]
    if as_module and value is not names.MISSING:
        is_ours = isinstance(value, ModuleType) and filed(value.__name__) == filed(name)
        value = value if is_ours or names.is_module(filed(name)) else names.MISSING
    elif owner_name and (owner := lookup(owner_name)).reason != MISSING:
        if not isinstance(owner.value, ModuleType) and not is_paddles(name):
            is_own = value is not names.MISSING and inspect.isclass(owner.value)
            if not is_own and (owner.is_open or not names.is_module(filed(owner_name))):
                return Found(is_open=True)
    if value is names.MISSING:
        is_later = level and is_paddles(name) and not release(level).has(name) and names.is_later(name)
        return Found(reason=f"came after Paddle {level}" if is_later else MISSING)
    return Found(value, "" if names.is_working(value) else REFUSED)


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


def why_unsupported(name: str, call: ast.Call | None, as_module: bool) -> str:
    """Nothing, for a use that works."""
    if (reason := lookup(name, as_module).reason) or call is None:
        return reason
    known = _keywords(name)
    unknown = [k.arg for k in call.keywords if k.arg and known is not None and k.arg not in known]
    return f"has no parameter {', '.join(unknown)}" if unknown else ""
