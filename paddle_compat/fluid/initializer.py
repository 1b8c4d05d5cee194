"""Initializers under the names of Paddle 1.x, where `Normal` is short for `NormalInitializer`, and so on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ..nn import initializer as _initializer

_SHORT = ["Constant", "MSRA", "Normal", "TruncatedNormal", "Uniform", "Xavier"]
_NAMES = {name: f"{name}Initializer" for name in _SHORT} | {"BilinearInitializer": "Bilinear"}

__all__ = [*_NAMES, *_NAMES.values(), "NumpyArrayInitializer", "force_init_on_cpu", "init_on_cpu"]  # noqa: F822
_on_cpu = ContextVar("on_cpu", default=False)


@contextmanager
def init_on_cpu() -> Iterator[None]:
    """Until 1.7, kept a schedule's small values in host memory. It can't change a result."""
    token = _on_cpu.set(True)
    try:
        yield
    finally:
        _on_cpu.reset(token)


def force_init_on_cpu() -> bool:
    return _on_cpu.get()


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(_initializer, _NAMES.get(name, name))
