# Written by tools/editor_stubs.py.
from .._core import (unique_name)
from .._core.place import (CPUPlace, CUDAPinnedPlace, CUDAPlace, is_compiled_with_cuda)
from .._executor.executor import (Executor)
from .._graph.backward import (gradients)
from .._graph.program import (Program, default_main_program, default_startup_program, device_guard,
    program_guard)
from .._graph.scope import (LoDTensor, LoDTensorArray, Scope, global_scope, scope_guard)
from .._graph.variable import (Variable)
import paddle_compat.fluid.analysis_predictor as analysis_predictor
import paddle_compat.fluid.average as average
import paddle_compat.fluid.backward as backward
import paddle_compat.fluid.clip as clip
import paddle_compat.fluid.contrib as contrib
import paddle_compat.fluid.core as core
import paddle_compat.fluid.data_feed_desc as data_feed_desc
import paddle_compat.fluid.data_feeder as data_feeder
import paddle_compat.fluid.distribute_transpiler as distribute_transpiler
import paddle_compat.fluid.dygraph as dygraph
import paddle_compat.fluid.dygraph_grad_clip as dygraph_grad_clip
import paddle_compat.fluid.dygraph_utils as dygraph_utils
import paddle_compat.fluid.evaluator as evaluator
import paddle_compat.fluid.executor as executor
import paddle_compat.fluid.framework as framework
import paddle_compat.fluid.generator as generator
import paddle_compat.fluid.incubate as incubate
import paddle_compat.fluid.initializer as initializer
import paddle_compat.fluid.input as input
import paddle_compat.fluid.inputs as inputs
import paddle_compat.fluid.io as io
import paddle_compat.fluid.layers as layers
import paddle_compat.fluid.legacy as legacy
import paddle_compat.fluid.lod_tensor as lod_tensor
import paddle_compat.fluid.log_helper as log_helper
import paddle_compat.fluid.metrics as metrics
import paddle_compat.fluid.nets as nets
import paddle_compat.fluid.op_protos as op_protos
import paddle_compat.fluid.optimizer as optimizer
import paddle_compat.fluid.parallel_executor as parallel_executor
import paddle_compat.fluid.profiler as profiler
import paddle_compat.fluid.proto as proto
import paddle_compat.fluid.reader as reader
import paddle_compat.fluid.regularizer as regularizer
import paddle_compat.fluid.tensor_files as tensor_files
import paddle_compat.fluid.tracer as tracer
import paddle_compat.fluid.transpiler as transpiler
import paddle_compat.fluid.wrapped_decorator as wrapped_decorator
from ..fluid.core import (VarBase)
from ..fluid.data_feed_desc import (DataFeedDesc)
from ..fluid.distribute_transpiler import (DistributeTranspiler, DistributeTranspilerConfig)
from ..fluid.dygraph import (disable_dygraph, disable_imperative, enable_dygraph, enable_imperative)
from ..fluid.dygraph.checkpoint import (load_dygraph, save_dygraph)
from ..fluid.dygraph.nn import (BatchNorm, BilinearTensorProduct, Conv2D, Conv2DTranspose, Conv3D,
    Conv3DTranspose, Dropout, Embedding, FC, Flatten, GRUUnit, GroupNorm, InstanceNorm, LayerNorm, Linear,
    NCE, PRelu, Pool2D, SpectralNorm, TreeConv)
from ..fluid.framework import (_non_static_mode, in_dygraph_mode, is_compiled_with_cinn,
    is_compiled_with_rocm, is_compiled_with_xpu, name_scope, require_version)
from ..fluid.input import (one_hot)
from ..fluid.inputs import (data)
from ..fluid.lod_tensor import (create_lod_tensor, create_random_int_lodtensor)
from ..fluid.parallel_executor import (ParallelExecutor)
from ..fluid.transpiler import (memory_optimize, release_memory)
from ..framework import (CustomPlace, IPUPlace, MLUPlace, NPUPlace, XPUPlace, cpu_places, cuda_pinned_places,
    cuda_places, get_flags, set_flags)
from ..io.data_feeder import (DataFeeder)
from ..io.slot_datasets import (DatasetFactory, InMemoryDataset, QueueDataset)
from ..nn import (Layer)
from ..nn.initializer import (set_global_initializer)
from ..nn.parameters import (ParamAttr)
from ..static import (BuildStrategy, CompiledProgram, ExecutionStrategy, WeightNormParamAttr)
from ..static.nn import (embedding)
from ..static.variable_io import (load, load_program_state, save, set_program_state)
__all__ = ["BatchNorm", "BilinearTensorProduct", "BuildStrategy", "CPUPlace", "CUDAPinnedPlace", "CUDAPlace",
    "CompiledProgram", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose", "CustomPlace",
    "DataFeedDesc", "DataFeeder", "DatasetFactory", "DistributeTranspiler", "DistributeTranspilerConfig",
    "Dropout", "Embedding", "ExecutionStrategy", "Executor", "FC", "Flatten", "GRUUnit", "GroupNorm",
    "IPUPlace", "InMemoryDataset", "InstanceNorm", "Layer", "LayerNorm", "Linear", "LoDTensor",
    "LoDTensorArray", "MLUPlace", "NCE", "NPUPlace", "PRelu", "ParallelExecutor", "ParamAttr", "Pool2D",
    "Program", "QueueDataset", "Scope", "SpectralNorm", "TreeConv", "VarBase", "Variable",
    "WeightNormParamAttr", "XPUPlace", "_non_static_mode", "analysis_predictor", "average", "backward",
    "clip", "contrib", "core", "cpu_places", "create_lod_tensor", "create_random_int_lodtensor",
    "cuda_pinned_places", "cuda_places", "data", "data_feed_desc", "data_feeder", "default_main_program",
    "default_startup_program", "device_guard", "disable_dygraph", "disable_imperative",
    "distribute_transpiler", "dygraph", "dygraph_grad_clip", "dygraph_utils", "embedding", "enable_dygraph",
    "enable_imperative", "evaluator", "executor", "framework", "generator", "get_flags", "global_scope",
    "gradients", "in_dygraph_mode", "incubate", "initializer", "input", "inputs", "io",
    "is_compiled_with_cinn", "is_compiled_with_cuda", "is_compiled_with_rocm", "is_compiled_with_xpu",
    "layers", "legacy", "load", "load_dygraph", "load_program_state", "lod_tensor", "log_helper",
    "memory_optimize", "metrics", "name_scope", "nets", "one_hot", "op_protos", "optimizer",
    "parallel_executor", "profiler", "program_guard", "proto", "reader", "regularizer", "release_memory",
    "require_version", "save", "save_dygraph", "scope_guard", "set_flags", "set_global_initializer",
    "set_program_state", "tensor_files", "tracer", "transpiler", "unique_name", "wrapped_decorator"]
