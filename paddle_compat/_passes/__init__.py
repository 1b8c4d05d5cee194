"""Rewrites of lowered graphs. Each file here holds its passes whole: none is listed elsewhere."""

import importlib
import pkgutil
from functools import cache

from .matcher import PASSES, Pass, Stage

__all__ = ["Pass", "Stage", "passes_at"]


@cache
def passes_at(stage: Stage) -> list[Pass]:
    """Those that run at one point, in order."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return [kind() for kind in sorted(PASSES, key=lambda kind: kind.order) if stage in kind.stages]
