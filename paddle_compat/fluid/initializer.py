"""Initializers under the names of Paddle 1.x, where `Normal` is short for `NormalInitializer`, and so on."""

from typing import Any

from ..nn import initializer as _initializer

_SHORT = ["Constant", "MSRA", "Normal", "TruncatedNormal", "Uniform", "Xavier"]
_NAMES = {name: f"{name}Initializer" for name in _SHORT} | {"BilinearInitializer": "Bilinear"}

__all__ = [*_NAMES, *_NAMES.values(), "NumpyArrayInitializer"]  # noqa: F822


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(_initializer, _NAMES.get(name, name))
