"""Letting code that was written for torch run on Paddle's API: its `import torch` gives Paddle.

We run on torch ourselves, so `sys.modules` must keep it. The import statement asks who is importing instead.
"""

import builtins
import importlib
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any

from .._core.checks import check_choice

__all__ = [
    "disable_torch_proxy",
    "enable_torch_proxy",
    "extend_torch_proxy_blocked_modules",
    "use_torch_proxy_guard",
]

Scope = str | Iterable[str] | None
_ROOT = "paddle_compat"
#: A scope that holds every module.
_EVERYWHERE = ""
#: Modules that always get torch itself. All but the last are what we run on.
_blocked = {_ROOT, "torch", "torchgen", "functorch", "triton", "onnxscript", "torch_tensorrt", "tvm_ffi"}
#: The modules that get Paddle, with their submodules.
_scope: set[str] = set()
_plain_import = builtins.__import__


class _Proxy(ModuleType):
    """A module of Paddle's under torch's name. What `paddle.compat` has at the same path wins."""

    def __getattr__(self, name: str) -> Any:
        path = self.__name__.removeprefix("torch")
        if (path, name) == ("", "relu"):
            path = ".nn.functional"
        value = _overrides(path).get(name) or getattr(importlib.import_module(_ROOT + path), name)
        is_submodule = isinstance(value, ModuleType) and value.__name__ == f"{_ROOT}{path}.{name}"
        return _proxy(f"{self.__name__}.{name}") if is_submodule and not callable(value) else value


@cache
def _overrides(path: str) -> dict[str, Any]:
    from . import functions
    from .nn import functional, layers, transformer

    modules = {"": [functions], ".nn": [layers, transformer], ".nn.functional": [functional]}.get(path, [])
    return {name: getattr(module, name) for module in modules for name in module.__all__}


@cache
def _proxy(name: str) -> ModuleType:
    importlib.import_module(_ROOT + name.removeprefix("torch"))
    return _Proxy(name)


def _is_in(module: str, packages: set[str]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") or package == _EVERYWHERE for package in packages)


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    if globals and not level and name.partition(".")[0] == "torch":
        importer = str(globals.get("__name__"))
        if _is_in(importer, _scope) and not _is_in(importer, _blocked):
            module = _proxy(name)
            return module if fromlist else _proxy("torch")
    return _plain_import(name, globals, locals, fromlist or (), level)


def _set_scope(scope: set[str]) -> None:
    global _scope, _plain_import
    if scope and not _scope:
        _plain_import, builtins.__import__ = builtins.__import__, _import
    elif _scope and not scope:
        builtins.__import__ = _plain_import
    _scope = scope


def _names(scope: Scope) -> set[str]:
    return {_EVERYWHERE} if scope is None else {scope} if isinstance(scope, str) else set(scope)


def enable_torch_proxy(
    *, scope: Scope = None, blocked_modules: Scope = None, backend: str = "torch", silent: bool = False
) -> None:
    """From now on, `import torch` gives Paddle in the packages of `scope`, or in all."""
    check_choice(backend, "backend", ("torch",))
    if scope is not None and _EVERYWHERE in _scope and not silent:
        warnings.warn("`import torch` already gives Paddle everywhere, so scope has no effect.", stacklevel=2)
    extend_torch_proxy_blocked_modules(_names(blocked_modules or ()))
    _set_scope(_scope | _names(scope))


def disable_torch_proxy() -> None:
    """Modules keep what they have already imported."""
    if not _scope:
        warnings.warn("`import torch` already gives torch.", stacklevel=2)
    _set_scope(set())


@contextmanager
def use_torch_proxy_guard(
    *, enable: bool = True, scope: Scope = None, silent: bool = False
) -> Iterator[None]:
    before = _scope
    if enable:
        enable_torch_proxy(scope=scope, silent=silent)
    else:
        _set_scope(set())
    try:
        yield
    finally:
        _set_scope(before)


def extend_torch_proxy_blocked_modules(modules: Iterable[str]) -> None:
    """These packages get torch itself."""
    _blocked.update(modules)


enable_compat, disable_compat = enable_torch_proxy, disable_torch_proxy
