"""Optimizers. `lr` holds the learning-rate schedules."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from . import lr
from .adam_family import *
from .adaptive import *
from .base import *
from .descent import *
from .lbfgs import *

if TYPE_CHECKING:
    from .._editor.optimizer import *

__getattr__ = _lazy_names(__name__)
