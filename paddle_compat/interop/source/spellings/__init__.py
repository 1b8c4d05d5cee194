"""How a torch user writes each common op. Any other op, or any case that one of these declines, copies its entry."""

from ..sites import SPELLINGS
from . import activations, arithmetic, creation, dense, indexing, norms, recurrent, shapes, windows

__all__ = [
    "SPELLINGS",
    "activations",
    "arithmetic",
    "creation",
    "dense",
    "indexing",
    "norms",
    "recurrent",
    "shapes",
    "windows",
]
