"""Saving, loading and reading data, as Paddle 1.x spelt them."""

from ..._core.namespace import lazy_names as _lazy_names
from .saving import *

__getattr__ = _lazy_names(__name__)
