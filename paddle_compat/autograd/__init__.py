"""Gradients in dygraph mode, on torch's autograd."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from ..tensor._signatures import follow_releases as _follow_releases
from ..tensor.gradients import *
from .derivatives import *
from .py_layer import *
from .reverse import *

if TYPE_CHECKING:
    from .._editor.autograd import *

_follow_releases(__name__)
__getattr__ = _lazy_names(__name__)
