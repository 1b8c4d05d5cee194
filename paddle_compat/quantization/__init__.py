"""Quantization during training (QAT) and after it (PTQ)."""

from .._core.namespace import lazy_names as _lazy_names
from .config import *
from .factory import *
from .quantize import *

__getattr__ = _lazy_names(
    __name__,
    {
        "quantization.imperative": """AbsmaxQuantizer BaseQuantizer HistQuantizer ImperativePTQ ImperativeQuantAware
            KLQuantizer PTQConfig PerChannelAbsmaxQuantizer SUPPORT_ACT_QUANTIZERS SUPPORT_WT_QUANTIZERS
            default_ptq_config""",
        "quantization.quantize": "wrapper.ObserveWrapper",
    },
)
