"""Transforms of PIL images, HWC arrays and CHW tensors."""

from ..._core.namespace import lazy_names as _lazy_names
from .base import *
from .color import *
from .functional import *
from .geometric import *

__getattr__ = _lazy_names(
    __name__,
    {
        "vision.transforms.color": "transforms._check_input",
        "vision.transforms.functional": "transforms._get_image_size",
    },
)
