"""Turning dygraph functions and layers into static programs."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from .api import *
from .saving import *
from .traced_layer import *
from .translated_layer import *

if TYPE_CHECKING:
    from .._editor.jit import *

__getattr__ = _lazy_names(__name__)
