"""Dygraph as Paddle 1.x spelt it."""

from typing import TYPE_CHECKING

from ..._core.namespace import lazy_names as _lazy_names
from .base import *
from .learning_rate_scheduler import *

if TYPE_CHECKING:
    from ..._editor.fluid_dygraph import *

__getattr__ = _lazy_names(
    __name__,
    {
        "amp": "AmpScaler amp_decorate amp_guard",
        "fluid.dygraph.base": "grad no_grad no_grad_",
        "jit.api": """dygraph_to_static_func dygraph_to_static.convert_call_func.ConversionOptions
            jit.extract_vars""",
        "jit": """TracedLayer TranslatedLayer
            ProgramTranslator declarative not_to_static set_code_level set_verbosity to_static""",
        "fluid.dygraph.checkpoint": "load_dygraph save_dygraph",
        "fluid.dygraph.persistables": "load_persistables save_persistables",
        "distributed.environment": "ParallelEnv parallel_helper._is_parallel_ctx_initialized",
        "fluid.dygraph.nn": """BCELoss BatchNorm BilinearTensorProduct Conv2D Conv2DTranspose Conv3D Conv3DTranspose
            Dropout Embedding FC Flatten GRUCell GRUUnit GroupNorm InstanceNorm L1Loss LSTMCell LayerNorm Linear
            MSELoss NCE NLLLoss PRelu Pool2D SpectralNorm TreeConv""",
        "fluid.dygraph.parallel": "DataParallel ParallelEnv prepare_context",
        "nn": "Layer LayerList ParameterList Sequential",
        "amp.amp_lists": "amp.auto_cast.BF16_BLACK_LIST amp.auto_cast.BF16_WHITE_LIST",
        "amp.casting": "amp.auto_cast.amp_state",
        "jit.static_function": """dygraph_to_static.program_translator.ConcreteProgram
            dygraph_to_static.program_translator.ProgramCache dygraph_to_static.program_translator.unwrap_decorators
            dygraph_to_static.program_translator.StaticFunction dygraph_to_static.utils.func_to_source_code""",
        "jit.translated_layer": """io.INFER_MODEL_SUFFIX io.INFER_PARAMS_INFO_SUFFIX
            io.INFER_PARAMS_SUFFIX""",
        "fluid.tracer": "tracer.Tracer",
        "_graph.modes": "base.in_declarative_mode",
    },
)
