"""Layers and control flow for static programs."""

from typing import TYPE_CHECKING

from ..._core.namespace import lazy_names as _lazy_names
from ..callbacks import py_func as py_func
from .control_flow import case as case
from .control_flow import cond as cond
from .control_flow import switch_case as switch_case
from .control_flow import while_loop as while_loop
from .convolution import *
from .custom_gradient import *
from .dense import *
from .learned import *
from .normalization import *
from .sequence import *
from .stepping import *

if TYPE_CHECKING:
    from ..._editor.static_nn import *

__getattr__ = _lazy_names(
    __name__,
    {
        "static.nn.convolution": "common.deformable_conv",
    },
)
