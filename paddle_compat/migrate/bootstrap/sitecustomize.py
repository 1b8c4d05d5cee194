"""Gives a child process the `paddle` alias, if it runs in its parent's environment.

Any Python 3 may run this file, one with a real Paddle included, so it imports little and never fails.
"""

import importlib.machinery
import importlib.util
import os
import sys


class _PaddleFinder:
    """Imports paddle_compat when `paddle` is first asked for, so that other children start as fast as ever."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "paddle":
            return None
        real = importlib.util.find_spec("paddle_compat")
        return real and importlib.machinery.ModuleSpec(name, self, origin=real.origin, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: object) -> None:
        module._becomes_compat = True  # type: ignore[attr-defined]
        sys.modules["paddle"] = importlib.import_module("paddle_compat")


def _restore_old_libraries(level: str) -> None:
    """The package is loaded by its path, since importing its parents would import torch."""
    name = "paddle_compat._old_libraries"
    folder = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    spec = importlib.util.spec_from_file_location(name, os.path.join(folder, "_old_libraries", "__init__.py"))
    if spec is not None and spec.loader is not None:
        sys.modules[name] = package = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
        package.restore(level)


def _run_the_next_sitecustomize() -> None:
    """Not a copy of this file, which is on the path too when an install starts a child in a clone."""
    ours = os.path.join("paddle_compat", "migrate", "bootstrap")
    here = os.path.dirname(os.path.abspath(__file__))
    others = [entry for entry in map(os.path.abspath, sys.path) if entry != here and not entry.endswith(ours)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    if os.environ.get("PADDLE_COMPAT_PREFIX") == sys.prefix and os.environ.get("PADDLE_COMPAT_ALIAS") != "0":
        sys.meta_path.insert(0, _PaddleFinder())  # type: ignore[arg-type]
        if os.environ.get("PADDLE_COMPAT_LIBRARIES"):
            _restore_old_libraries(os.environ["PADDLE_COMPAT_LIBRARIES"])
    _run_the_next_sitecustomize()
