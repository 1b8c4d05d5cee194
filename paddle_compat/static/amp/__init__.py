"""Mixed precision for static programs."""

from ..._core.namespace import lazy_names as _lazy_names
from . import bf16, debugging
from .lists import *
from .optimizer import *
from .rewrite import *

__getattr__ = _lazy_names(__name__)
