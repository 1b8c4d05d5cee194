"""The older quantization of Layers, which PaddleSlim's `QAT` and `PTQ` drive."""

from ..._core.namespace import lazy_names as _lazy_names
from .ptq import *
from .ptq_quantizer import *
from .qat import *

__getattr__ = _lazy_names(
    __name__, {"quantization.imperative.sublayers": "fuse_utils.Identity fuse_utils.fuse_layers"}
)
