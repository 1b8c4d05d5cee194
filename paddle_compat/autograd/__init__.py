"""Gradients in dygraph mode, on torch's autograd."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from ..tensor.gradients import *
from .derivatives import *
from .py_layer import *
from .reverse import *

if TYPE_CHECKING:
    from .._editor.autograd import *

__getattr__ = _lazy_names(__name__)
