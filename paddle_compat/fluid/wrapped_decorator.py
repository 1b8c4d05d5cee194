"""Decorators that keep the signature of what they wrap."""

from collections.abc import Callable
from contextlib import contextmanager
from functools import wraps
from typing import Any

__all__ = ["signature_safe_contextmanager", "wrap_decorator"]

signature_safe_contextmanager = contextmanager


def wrap_decorator(decorator_func: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(func: Callable[..., Any]) -> Callable[..., Any]:
        return wraps(func)(lambda *args, **kwargs: decorator_func(func)(*args, **kwargs))

    return decorate
