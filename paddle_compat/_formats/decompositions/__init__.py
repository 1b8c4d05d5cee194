"""Our own ops, and those that some releases lack, in terms of ops that Paddle has.

Each takes Variables and the attributes that it names. It returns None, having recorded nothing, to decline.
"""

from . import arithmetic, layers, linear_algebra, signals, statistics
from .table import DECOMPOSITIONS

__all__ = ["DECOMPOSITIONS", "arithmetic", "layers", "linear_algebra", "signals", "statistics"]
