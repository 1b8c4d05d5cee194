"""Image datasets, read from files on this machine."""

from ..._core.namespace import lazy_names as _lazy_names
from .folder import *
from .published import *

__getattr__ = _lazy_names(__name__)
