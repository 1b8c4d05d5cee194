"""Automatic mixed precision in dygraph mode."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from . import debugging
from .amp_lists import *
from .casting import *
from .decoration import *
from .grad_scaler import *

if TYPE_CHECKING:
    from .._editor.amp import *

__getattr__ = _lazy_names(
    __name__,
    {
        "amp.casting": "auto_cast.amp_state",
    },
)
