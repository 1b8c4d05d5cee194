"""Finds `kernels` for a Python started in a clone, where it is beside this package and not in it.

The first ops import it, so this can't wait for the alias's finder.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

_CLONE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_NAME = f"{__name__.partition('.')[0]}.kernels"


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_CLONE]) if name == _NAME else None


if os.path.exists(os.path.join(_CLONE, "kernels", "half_matmul.py")):
    sys.meta_path.insert(0, _Finder)
