"""A layer's hooks, and the handle that registering one gives."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

_hook_ids = count()


class WithOptions(NamedTuple):
    """A hook that was registered with options. Any other is kept as it is."""

    hook: Callable[..., Any]
    with_kwargs: bool = False
    always_call: bool = False


def with_options(hooks: dict[int, Any]) -> list[WithOptions]:
    return [hook if isinstance(hook, WithOptions) else WithOptions(hook) for hook in hooks.values()]


class HookRemoveHelper:
    def __init__(self, hooks: Any, hook: Callable[..., Any], prepend: bool = False, *options: bool) -> None:
        self._hooks, self._hook_id = hooks, next(_hook_ids)
        hooks[self._hook_id] = WithOptions(hook, *options) if any(options) else hook
        if prepend:
            hooks.move_to_end(self._hook_id, last=False)

    def remove(self) -> None:
        self._hooks.pop(self._hook_id, None)
