"""Decoding tag sequences."""

from .._core.namespace import lazy_names as _lazy_names
from .viterbi import *

__getattr__ = _lazy_names(__name__)
