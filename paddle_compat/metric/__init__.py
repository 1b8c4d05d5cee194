"""Scores of a model's predictions."""

from .._core.namespace import lazy_names as _lazy_names
from .functional import accuracy
from .metrics import *

__getattr__ = _lazy_names(__name__)
