"""Optimizers. `lr` holds the learning-rate schedules."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from ..tensor._signatures import follow_releases as _follow_releases
from . import lr
from .adam_family import *
from .adaptive import *
from .base import *
from .descent import *
from .lbfgs import *

if TYPE_CHECKING:
    from .._editor.optimizer import *

_follow_releases(__name__)
__getattr__ = _lazy_names(__name__)
