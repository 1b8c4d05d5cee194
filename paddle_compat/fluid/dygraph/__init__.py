"""Dygraph as Paddle 1.x spelt it."""

from ..._core.namespace import lazy_names as _lazy_names
from . import layer_object_helper
from .base import *
from .learning_rate_scheduler import *

__getattr__ = _lazy_names(
    __name__,
    {
        "amp": "AmpScaler amp_decorate amp_guard",
        "fluid.dygraph.base": "grad no_grad no_grad_",
        "jit": """TracedLayer TranslatedLayer
            ProgramTranslator declarative not_to_static set_code_level set_verbosity to_static""",
        "fluid.dygraph.checkpoint": "load_dygraph save_dygraph",
        "nn": "Layer LayerList ParameterList Sequential",
    },
)
