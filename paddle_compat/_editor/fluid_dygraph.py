# Written by tools/editor_stubs.py.
from ..amp import (AmpScaler, amp_decorate, amp_guard)
from ..distributed.environment import (ParallelEnv)
import paddle_compat.fluid.dygraph.nn as nn
from ..fluid.dygraph.base import (grad, no_grad, no_grad_)
from ..fluid.dygraph.checkpoint import (load_dygraph, save_dygraph)
from ..fluid.dygraph.nn import (BCELoss, BatchNorm, BilinearTensorProduct, Conv2D, Conv2DTranspose, Conv3D,
    Conv3DTranspose, Dropout, Embedding, FC, Flatten, GRUCell, GRUUnit, GroupNorm, InstanceNorm, L1Loss,
    LSTMCell, LayerNorm, Linear, MSELoss, NCE, NLLLoss, PRelu, Pool2D, SpectralNorm, TreeConv)
from ..fluid.dygraph.parallel import (DataParallel, ParallelEnv, prepare_context)
from ..fluid.dygraph.persistables import (load_persistables, save_persistables)
from ..jit import (ProgramTranslator, TracedLayer, TranslatedLayer, declarative, not_to_static,
    set_code_level, set_verbosity, to_static)
from ..jit.api import (dygraph_to_static_func)
from ..nn import (Layer, LayerList, ParameterList, Sequential)
__all__ = ["AmpScaler", "BCELoss", "BatchNorm", "BilinearTensorProduct", "Conv2D", "Conv2DTranspose",
    "Conv3D", "Conv3DTranspose", "DataParallel", "Dropout", "Embedding", "FC", "Flatten", "GRUCell",
    "GRUUnit", "GroupNorm", "InstanceNorm", "L1Loss", "LSTMCell", "Layer", "LayerList", "LayerNorm", "Linear",
    "MSELoss", "NCE", "NLLLoss", "PRelu", "ParallelEnv", "ParallelEnv", "ParameterList", "Pool2D",
    "ProgramTranslator", "Sequential", "SpectralNorm", "TracedLayer", "TranslatedLayer", "TreeConv",
    "amp_decorate", "amp_guard", "declarative", "dygraph_to_static_func", "grad", "load_dygraph",
    "load_persistables", "nn", "no_grad", "no_grad_", "not_to_static", "prepare_context", "save_dygraph",
    "save_persistables", "set_code_level", "set_verbosity", "to_static"]
