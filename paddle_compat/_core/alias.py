"""Make `import paddle`, and every module path of Paddle's, give our modules."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import sys
import warnings
from contextlib import suppress
from types import ModuleType
from typing import Any

from .names import hiding, lookup, modules
from .names.guards import has_fallback
from .names.inventory import CORES, filed
from .namespace import PACKAGE

SWITCH = "PADDLE_COMPAT_ALIAS"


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
        real_name = ("paddle.fluid.core" if filed(name) in CORES else filed(name)).replace(
            "paddle", PACKAGE, 1
        )
        if root == "paddle" and lookup.is_later(name) and not hiding.lets_through(name):
            return None
        if real_name != name:
            return self._second_name(name, real_name)
        return self._public_module(name, path) if rest and modules.is_public(name) else None

    @staticmethod
    def _public_module(name: str, path: Any) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = modules.FileLoader(name, spec.loader.path)
        elif not (spec and spec.origin) and lookup.is_module(filed(name)):
            return importlib.machinery.ModuleSpec(name, modules.ViewLoader(), is_package=True)
        return spec

    @staticmethod
    def _second_name(name: str, real_name: str) -> Any:
        real = importlib.util.find_spec(real_name)
        if real is None:
            return None
        if isinstance(real.loader, modules.ViewLoader) and has_fallback(
            name.rpartition(".")[2], lookup.supported
        ):
            if not lookup.module_works(filed(name)):
                return None
        spec = importlib.machinery.ModuleSpec(name, _SameModule(real_name), origin=real.origin)
        spec.submodule_search_locations = real.submodule_search_locations
        return spec


_finder = _Finder()


def install() -> None:
    """Serve Paddle's paths and, unless it is switched off or the real Paddle is loaded, `paddle`."""
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
        for name in list(filter(modules.is_public, sys.modules)):
            modules.complete(sys.modules[name])
    if os.environ.get(SWITCH) == "0":
        return
    loaded = sys.modules.get("paddle")
    if loaded is not None and loaded.__name__ != PACKAGE and not getattr(loaded, "_becomes_compat", False):
        warnings.warn("The real Paddle is already imported, so `import paddle` still gives it.", stacklevel=3)
        return
    _finder.answers_for_paddle = True
    sys.modules["paddle"] = sys.modules[PACKAGE]
