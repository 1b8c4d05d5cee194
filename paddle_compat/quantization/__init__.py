"""Quantization during training (QAT) and after it (PTQ)."""

from .._core.namespace import lazy_names as _lazy_names
from .config import *
from .factory import *
from .quantize import *

__getattr__ = _lazy_names(
    __name__,
    {
        "quantization.quantize": "wrapper.ObserveWrapper",
    },
)
