"""The first values of parameters."""

from ..._core.namespace import lazy_names as _lazy_names
from ...tensor._signatures import follow_releases as _follow_releases
from .base import *
from .drawn import *
from .fixed import *
from .scaled import *

_follow_releases(__name__)
__getattr__ = _lazy_names(__name__)
