"""Mixed precision for static programs."""

from ..._core.namespace import lazy_names as _lazy_names
from . import bf16, debugging
from .lists import *
from .optimizer import *
from .rewrite import *

__getattr__ = _lazy_names(
    __name__,
    {
        "static.amp": "decorator.OptimizerWithMixedPrecision",
        "static.amp.lists": """fp16_lists.check_amp_dtype fp16_lists.get_low_precision_dtypestr
            fp16_lists.get_low_precision_vartype""",
        "amp.amp_lists": "fp16_utils._keep_layer_norm_scale_bias_to_fp32",
    },
)
