"""The conversion of Python control flow on tensors into ops."""

from ..._core.namespace import lazy_names as _lazy_names
from .calls import convert_call
from .calls import convert_to_static as convert_to_static

Call = convert_call

__getattr__ = _lazy_names(
    __name__,
    {
        "jit.api": "ProgramTranslator",
        "jit.static_function": "StaticFunction",
        "jit.dy2static.comparisons": "convert_shape_compare",
    },
)
