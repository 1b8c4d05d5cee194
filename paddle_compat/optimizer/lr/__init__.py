"""Learning-rate schedules."""

from ..._core.namespace import lazy_names as _lazy_names
from .base import *

__getattr__ = _lazy_names(__name__)
