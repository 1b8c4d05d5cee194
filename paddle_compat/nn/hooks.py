"""The handle that registering a hook on a layer gives."""

from collections.abc import Callable
from itertools import count
from typing import Any

_hook_ids = count()


class HookRemoveHelper:
    def __init__(self, hooks: dict[int, Any], hook: Callable[..., Any]) -> None:
        self._hooks, self._hook_id = hooks, next(_hook_ids)
        hooks[self._hook_id] = hook

    def remove(self) -> None:
        self._hooks.pop(self._hook_id, None)
