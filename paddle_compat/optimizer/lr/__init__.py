"""Learning-rate schedules."""

from ..._core.namespace import lazy_names as _lazy_names
from .base import *
from .cycles import *
from .decays import *
from .plateau import *

__getattr__ = _lazy_names(__name__)
