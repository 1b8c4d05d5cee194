"""Preparing a process for a legacy test suite."""

import atexit
import gc
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from types import ModuleType
from typing import Any

import torch

from .._core.alias import PACKAGE
from .._core.state import state
from .._old_libraries import restore, restore_here_and_in_children
from .._ops import load_all

#: The helper modules that Paddle keeps beside its tests, and the modules of this package that replace them.
HELPERS = {
    "dist_pass_test_base": "dist_pass_test_base",
    "eager_op_test": "eager_op_test",
    "fake_reader": "fake_reader",
    "gradient_checker": "gradient_checker",
    "op": "op",
    "op_test": "op_test",
    "parallel_executor_test_base": "parallel_executor_test_base",
    "simple_nets": "simple_nets",
    "testsuite": "testsuite",
}

_PRELOADED = """nn optimizer autograd amp io static jit distribution fluid fluid.core fluid.framework fluid.dygraph
    fluid.layers fluid.optimizer"""


class _InTreeHelpers(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Some tests name a helper by its place in Paddle's source tree, which no package ships."""

    _FOLDER = "paddle.fluid.tests.unittests"

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name == "paddle.fluid.tests" or f"{name}.".startswith(f"{self._FOLDER}."):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        if helper := module.__name__[len(self._FOLDER) + 1 :]:
            sys.modules[module.__name__] = importlib.import_module(helper)


def install(preload: bool = True) -> None:
    """Serve our test helpers ahead of files of the same name, and restore what libraries have dropped.

    `preload` imports what most tests need, so that a runner that forks for each file pays for it once.
    """
    for name, ours in HELPERS.items():  # A finder would lose to pytest's, which claims every `*_test.py`.
        sys.modules[name] = importlib.import_module(f"{__package__}.{ours}")
    if not any(isinstance(finder, _InTreeHelpers) for finder in sys.meta_path):
        sys.meta_path.insert(0, _InTreeHelpers())
    restore_here_and_in_children(state.level.name)
    restore("1.8", libraries=["numpy", "unittest"])  # Suites kept these spellings longer than programs did.
    if preload:
        _preload()


def _preload() -> None:
    load_all()
    for name in [*(f"{PACKAGE}.{name}" for name in _PRELOADED.split()), "numpy.testing"]:
        if importlib.util.find_spec(name):
            importlib.import_module(name)
    if importlib.util.find_spec("scipy"):
        importlib.import_module("scipy.special")
    meta = torch.empty(2, device="meta")
    meta.add(meta).sum()  # The first meta op imports torch's compiler stack.
    gc.freeze()  # A collection in a fork would otherwise walk, and so copy, all of this.
    atexit.register(gc.unfreeze)
