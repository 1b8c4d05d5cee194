"""Quanters for QAT."""

from ..._core.namespace import lazy_names as _lazy_names
from .abs_max import *

__getattr__ = _lazy_names(__name__)
