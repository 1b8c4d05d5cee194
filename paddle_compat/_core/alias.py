"""Make `import paddle`, and Paddle's deep legacy paths, give our modules."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

from .legacy_paths import PATHS, RENAMED
from .namespace import missing_name

PACKAGE = "paddle_compat"
SWITCH = "PADDLE_COMPAT_ALIAS"
#: Python started in a clone imports the source there, where `kernels` is beside this package and not in it.
_CLONE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_KERNELS_IN_A_CLONE = os.path.join(_CLONE, "kernels", "half_matmul.py")


class _SameModule(importlib.abc.Loader):
    """Loads a second name for a module, and leaves the module and its `__spec__` as they were."""

    def __init__(self, real_name: str) -> None:
        self.real_name = real_name

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self.real_name)

    def get_code(self, _: str) -> Any:
        """For `python -m paddle.x`."""
        spec: Any = importlib.util.find_spec(self.real_name)
        return spec.loader.get_code(spec.name)


class _AlsoFunction(ModuleType):
    """A module named like a function of its package. Importing it puts it in the function's place."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return vars(self)["_function"](*args, **kwargs)


class _View(importlib.abc.Loader):
    """Loads a module that shows the names of other modules."""

    def __init__(self, sources: Sequence[str]) -> None:
        self.sources = sources

    def exec_module(self, module: ModuleType) -> None:
        def sources() -> list[ModuleType]:
            return [importlib.import_module(f"{PACKAGE}.{source}") for source in self.sources]

        def names() -> list[str]:
            own = ({*vars(source), *getattr(source, "__all__", ())} for source in sources())
            return sorted({name for listed in own for name in listed if not name.startswith("_")})

        def __getattr__(name: str) -> Any:
            if name == "__all__":
                return names()
            if not name.startswith("__"):
                if f"{module.__name__}.{name}" in _views():
                    return importlib.import_module(f"{module.__name__}.{name}")
                # Asked from a frame of its own, a source that lacks the name raises no ImportError.
                if source := next((s for s in sources() if hasattr(s, name)), None):
                    return getattr(source, name)
            raise missing_name(module.__name__, name, [] if name.startswith("__") else names())

        # Programs also look through a module's `__dict__`, such as for an activation by its name.
        if first := sys.modules.get(f"{PACKAGE}.{self.sources[0]}"):
            for name, value in vars(first).items():
                if (
                    callable(value)
                    and not name.startswith("_")
                    and f"{module.__name__}.{name}" not in _views()
                ):
                    setattr(module, name, value)
        vars(module).update(__getattr__=__getattr__, __dir__=names)
        package, _, leaf = module.__name__.rpartition(".")
        if callable(function := vars(sys.modules[package]).get(leaf)):
            vars(module)["_function"], module.__class__ = function, _AlsoFunction


@cache
def _views() -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {}
    for pattern, sources in PATHS.items():
        stem, _, leaves = pattern.rstrip("}").partition("{")
        rows |= {f"{PACKAGE}.{stem}{leaf}": sources.split() for leaf in leaves.split(",")}
    return rows


def _import_setuptools() -> None:
    """Before Python 3.12, setuptools fails to import after pip. Paddle hides that by importing it at once.

    That would cost every program its time, so here it waits until pip is asked for.
    """
    if sys.version_info < (3, 12):
        with suppress(ImportError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            importlib.import_module("setuptools")


class _Finder(importlib.abc.MetaPathFinder):
    answers_for_paddle = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name == "pip":
            _import_setuptools()
        root, _, rest = name.partition(".")
        if root != PACKAGE and not (root == "paddle" and self.answers_for_paddle):
            return None
        head, dot, tail = rest.partition(".")
        real_name = f"{PACKAGE}.{RENAMED.get(head, head)}{dot}{tail}" if rest else PACKAGE
        if real_name != name:
            return self._second_name(name, real_name)
        if rest == "kernels" and os.path.exists(_KERNELS_IN_A_CLONE):
            return importlib.machinery.PathFinder.find_spec(name, [*path, _CLONE])
        if name in _views() and not importlib.machinery.PathFinder.find_spec(name, path):
            return importlib.machinery.ModuleSpec(name, _View(_views()[name]), is_package=True)
        return None

    @staticmethod
    def _second_name(name: str, real_name: str) -> Any:
        real = importlib.util.find_spec(real_name)
        if real is None:
            return None
        spec = importlib.machinery.ModuleSpec(name, _SameModule(real_name), origin=real.origin)
        spec.submodule_search_locations = real.submodule_search_locations
        return spec


_finder = _Finder()


def install() -> None:
    """Serve the legacy paths and, unless it is switched off or the real Paddle is loaded, `paddle`."""
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    if os.environ.get(SWITCH) == "0":
        return
    loaded = sys.modules.get("paddle")
    if loaded is not None and loaded.__name__ != PACKAGE and not getattr(loaded, "_becomes_compat", False):
        warnings.warn("The real Paddle is already imported, so `import paddle` still gives it.", stacklevel=3)
        return
    _finder.answers_for_paddle = True
    sys.modules["paddle"] = sys.modules[PACKAGE]
