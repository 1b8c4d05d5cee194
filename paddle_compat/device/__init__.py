"""Choosing a device, and asking about it."""

import sys as _sys
from types import ModuleType as _ModuleType
from typing import TYPE_CHECKING

from .._core.device_name import Device as Device
from .._core.device_name import get_default_device as get_default_device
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


class _Callable(_ModuleType):
    """From Paddle 3, `paddle.device` makes a Device too."""

    __call__ = staticmethod(Device)


_sys.modules[__name__].__class__ = _Callable
