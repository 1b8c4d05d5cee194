"""Automatic sparsity: pruning weights to n of every m values, and keeping them so while they train."""

from ..._core.namespace import lazy_names as _lazy_names
from .masks import *
from .pruning import *

__getattr__ = _lazy_names(__name__)
