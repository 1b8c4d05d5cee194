"""Choosing a device, and asking about it."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from .._core.place import as_place as _convert_to_place
from . import cuda
from .gpu import *
from .selection import *
from .streams import *
from .typed_tensors import *

if TYPE_CHECKING:
    from .._editor.device import *

__getattr__ = _lazy_names(__name__)
