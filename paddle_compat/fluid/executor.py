"""The executor and scopes, under the names of Paddle 1.x."""

from typing import Any

from .._core.namespace import lazy_names as _lazy_names
from .._executor.executor import Executor
from .._graph.feeds import fetched
from .._graph.scope import Scope, global_scope, scope_guard

__all__ = ["Executor", "as_numpy", "global_scope", "scope_guard"]


def as_numpy(tensor: Any, copy: bool = False) -> Any:
    """A LoDTensor that has no LoD as an array, or a list of them as a list."""
    return (
        [as_numpy(x) for x in tensor]
        if isinstance(tensor, list)
        else fetched("tensor", tensor._value(), True)
    )


def _fetch_var(name: str, scope: Scope | None = None, return_numpy: bool = True) -> Any:
    """A persistable variable's value."""
    value = (scope or global_scope()).load(name)
    if value is None:
        raise AssertionError(f"{name!r} is not in the scope. Only persistable variables are kept there.")
    return fetched(name, value, return_numpy)


__getattr__ = _lazy_names(__name__, {"_executor.executor": "FetchHandler"})
