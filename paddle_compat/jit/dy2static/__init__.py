"""The conversion of Python control flow on tensors into ops."""

from ..._core.namespace import lazy_names as _lazy_names
from .calls import convert_call
from .calls import convert_to_static as convert_to_static

Call = convert_call

__getattr__ = _lazy_names(
    __name__,
    {
        "jit.api": "ProgramTranslator",
        "jit.static_function": """StaticFunction program_translator.ConcreteProgram
            program_translator.ProgramCache utils.func_to_source_code""",
        "jit.dy2static.comparisons": "convert_shape_compare",
        "jit.dy2static.calls": "convert_call_func.CONVERSION_OPTIONS",
        "jit.dy2static.places": "utils.Dygraph2StaticException",
        "jit.dy2static.source": "ast_utils.ast_to_source_code utils.ast_to_func",
    },
)
