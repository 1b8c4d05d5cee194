"""Layers as functions."""

from typing import TYPE_CHECKING

from ..._core.namespace import lazy_names as _lazy_names
from ...tensor._signatures import follow_releases as _follow_releases
from .activation import *
from .alignment import *
from .binary_losses import *
from .classification import *
from .conv import *
from .dense import *
from .dropout_modes import *
from .experts import *
from .flash_attention import *
from .ids import *
from .margin_losses import *
from .norm import *
from .pooling import *
from .regression import *
from .resizing import *
from .vision import *

if TYPE_CHECKING:
    from ..._editor.nn_functional import *

_follow_releases(__name__)
__getattr__ = _lazy_names(
    __name__,
    {
        "nn.functional": "loss.edit_distance",
    },
)
