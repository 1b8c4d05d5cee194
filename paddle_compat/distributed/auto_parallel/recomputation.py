"""Marking a layer or a function for recompute."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..fleet.utils import recomputation


def recompute(op: Callable[..., Any]) -> Callable[..., Any]:
    """A function that calls `op` without keeping its activations."""
    return partial(recomputation.recompute, op)
