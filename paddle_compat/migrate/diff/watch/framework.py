"""The parts of `paddle` that the watchers need, wherever a release keeps them, and how they are wrapped."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
import threading
from typing import Any, Callable, Iterator

import numpy as np

paddle: Any = importlib.import_module("paddle")
_OWN_FOLDERS = tuple(os.path.dirname(os.path.abspath(file)) + os.sep for file in (paddle.__file__, __file__))
_PLUMBING = ("contextlib", "decorator", "runpy", "functools")
_THREAD = os.getpid(), threading.get_ident()
_pauses: list[None] = []


def find(*paths: str) -> Any:
    """The first of these names under `paddle` that exists, or None."""
    for path in paths:
        with contextlib.suppress(AttributeError, ImportError):
            return functools.reduce(getattr, path.split("."), paddle)
    return None


with contextlib.suppress(ImportError):
    importlib.import_module("paddle.fluid")
Layer = find("nn.Layer", "fluid.dygraph.Layer")
Tensor = find("Tensor", "fluid.core.VarBase")
Variable = find("static.Variable", "fluid.framework.Variable")
in_dygraph = find("in_dynamic_mode", "fluid.in_dygraph_mode")


def is_watching() -> bool:
    """Loaders' threads and workers run at times of their own, so only the script's thread is watched."""
    return not _pauses and (os.getpid(), threading.get_ident()) == _THREAD


@contextlib.contextmanager
def paused() -> Iterator[None]:
    _pauses.append(None)
    try:
        yield
    finally:
        _pauses.pop()


def unwatched(original: Any, args: Any, kwargs: Any) -> Any:
    with paused():
        return original(*args, **kwargs)


def _is_users(frame: Any) -> bool:
    is_plumbing = frame.f_globals.get("__name__") in _PLUMBING
    return not (is_plumbing or frame.f_code.co_filename.startswith((*_OWN_FOLDERS, "<")))


def called_by_user() -> bool:
    """Whether the call to the wrapper that asks was written in the script, and not in Paddle."""
    frame: Any = sys._getframe(1)
    while frame.f_code.co_filename.startswith(_OWN_FOLDERS[1]):
        frame = frame.f_back
    return _is_users(frame)


def user_line(skip_methods_of: Any = None) -> tuple[str, int] | None:
    frame: Any = sys._getframe(1)
    while frame is not None:
        is_skipped = skip_methods_of is not None and frame.f_code.co_name == "__init__"
        if _is_users(frame) and not (is_skipped and frame.f_locals.get("self") is skip_methods_of):
            return os.path.abspath(frame.f_code.co_filename), frame.f_lineno
        frame = frame.f_back
    return None


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Send calls of `owner.name`, if it exists, to `around(original, args, kwargs)` while we are watching."""
    original = getattr(owner, name, None)
    if owner is None or not callable(original):
        return

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return around(original, args, kwargs) if is_watching() else original(*args, **kwargs)

    setattr(owner, name, wrapper)


def leaves(value: Any, kind: Any, label: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The values of a kind inside lists, tuples and dicts, with labels such as `0.boxes`."""
    if isinstance(value, kind):
        yield label, value
    elif isinstance(value, (list, tuple, dict)) and depth < 6:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, kind, f"{label}.{key}" if label else str(key), depth + 1)


def rounding_of(value: Any) -> float:
    name = str(value.dtype).lower()
    return 2.0**-7 if "bf" in name else 2.0**-10 if name.endswith(("fp16", "float16")) else 0.0


def as_array(tensor: Any) -> Any:
    """`.numpy()` at every release's own shape, with bfloat16 as float32."""
    array = np.array(tensor.numpy() if isinstance(tensor, Tensor) else tensor)
    return (array.astype(np.uint32) << 16).view(np.float32) if array.dtype == np.uint16 else array
