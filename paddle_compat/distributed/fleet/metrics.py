"""Metrics over all workers. Each input is an array, or a variable in the scope or its name."""

from typing import Any

import numpy as np

from ..._core.namespace import lazy_names as _lazy_names
from ..._graph.feeds import fetched
from ..._graph.scope import global_scope
from ..._graph.variable import Variable
from .host_collectives import UtilBase

__all__ = ["acc", "auc", "mae", "max", "min", "mse", "rmse", "sum"]
# `metrics.metric` is a legacy path, so this has to pass for a package.
__path__: list[str] = []
__getattr__ = _lazy_names(__name__)


def _reduced(value: Any, mode: str, scope: Any, util: Any) -> np.ndarray:
    if isinstance(value, Variable | str):
        name = value if isinstance(value, str) else value.name
        if (held := (scope or global_scope()).load(name)) is None:
            raise ValueError(f"The scope has no value for {name!r}. It must be persistable.")
        value = fetched(name, held, True)
    return np.reshape((util or UtilBase()).all_reduce(np.array(value), mode), np.shape(value))


def sum(input: Any, scope: Any = None, util: Any = None) -> np.ndarray:
    return _reduced(input, "sum", scope, util)


def max(input: Any, scope: Any = None, util: Any = None) -> np.ndarray:
    return _reduced(input, "max", scope, util)


def min(input: Any, scope: Any = None, util: Any = None) -> np.ndarray:
    return _reduced(input, "min", scope, util)


def auc(stat_pos: Any, stat_neg: Any, scope: Any = None, util: Any = None) -> float:
    """From the counts of each class in buckets of rising score. It is 0.5 if a class is absent."""
    positive, negative = (
        np.atleast_2d(sum(x, scope, util))[0].astype("float64") for x in (stat_pos, stat_neg)
    )
    pairs = positive.sum() * negative.sum()
    return float(positive @ (negative.cumsum() - negative / 2) / pairs) if pairs else 0.5


def acc(correct: Any, total: Any, scope: Any = None, util: Any = None) -> float:
    return float(sum(correct, scope, util).flat[0]) / float(sum(total, scope, util).flat[0])


def mae(abserr: Any, total_ins_num: Any, scope: Any = None, util: Any = None) -> float:
    return acc(abserr, total_ins_num, scope, util)


def mse(sqrerr: Any, total_ins_num: Any, scope: Any = None, util: Any = None) -> float:
    return acc(sqrerr, total_ins_num, scope, util)


def rmse(sqrerr: Any, total_ins_num: Any, scope: Any = None, util: Any = None) -> float:
    return mse(sqrerr, total_ins_num, scope, util) ** 0.5
