"""`paddle.fluid`, the API of Paddle 1.x, which 2.6 renamed `paddle.base`."""

from typing import TYPE_CHECKING

from .. import _C_ops, _legacy_C_ops
from .._core import unique_name as unique_name
from .._core.namespace import lazy_names as _lazy_names
from .._core.place import CPUPlace as CPUPlace
from .._core.place import CUDAPinnedPlace as CUDAPinnedPlace
from .._core.place import CUDAPlace as CUDAPlace
from .._core.place import is_compiled_with_cuda as is_compiled_with_cuda
from .._graph.program import Program as Program
from .._graph.program import default_main_program as default_main_program
from .._graph.program import default_startup_program as default_startup_program
from .._graph.program import device_guard as device_guard
from .._graph.program import program_guard as program_guard
from .._graph.scope import LoDTensor as LoDTensor
from .._graph.scope import LoDTensorArray as LoDTensorArray
from .._graph.scope import Scope as Scope
from .._graph.scope import global_scope as global_scope
from .._graph.scope import scope_guard as scope_guard
from .._graph.variable import Variable as Variable

Tensor = LoDTensor

if TYPE_CHECKING:
    from .._editor.fluid import *

__getattr__ = _lazy_names(
    __name__,
    {
        "_graph.backward": "gradients",
        "_executor.executor": "Executor",
        "fluid.dygraph.checkpoint": "load_dygraph save_dygraph",
        "static.variable_io": "load load_program_state save set_program_state",
        "fluid.dygraph.nn": """BatchNorm BilinearTensorProduct Conv2D Conv2DTranspose Conv3D Conv3DTranspose Dropout
            Embedding FC Flatten GRUUnit GroupNorm InstanceNorm LayerNorm Linear NCE PRelu Pool2D
            SpectralNorm TreeConv""",
        "fluid.core": "VarBase",
        "fluid.data_feed_desc": "DataFeedDesc",
        "fluid.parallel_executor": "ParallelExecutor",
        "fluid.distribute_transpiler": "DistributeTranspiler DistributeTranspilerConfig",
        "fluid.transpiler": "memory_optimize release_memory",
        "io.slot_datasets": "DatasetFactory InMemoryDataset QueueDataset dataset.DatasetBase",
        "fluid.input": "one_hot",
        "fluid.inputs": "data",
        "io.data_feeder": "DataFeeder",
        "nn.layer_helper": "layer_helper.LayerHelper dygraph.layer_object_helper.LayerObjectHelper",
        "fluid.dygraph": "disable_dygraph disable_imperative enable_dygraph enable_imperative",
        "fluid.framework": """_non_static_mode in_dygraph_mode is_compiled_with_cinn is_compiled_with_rocm
            is_compiled_with_xpu name_scope require_version""",
        "fluid.lod_tensor": "create_lod_tensor create_random_int_lodtensor",
        "framework": """CustomPlace IPUPlace MLUPlace NPUPlace XPUPlace cpu_places cuda_pinned_places cuda_places
            get_flags set_flags""",
        "nn": "Layer",
        "nn.initializer": "set_global_initializer",
        "nn.parameters": "ParamAttr",
        "static": "BuildStrategy CompiledProgram ExecutionStrategy WeightNormParamAttr",
        "static.nn": "embedding",
        "io": "dataloader.collate.default_convert_fn",
        "io.loader": "dataloader.dataloader_iter._DataLoaderIterBase",
        "utils.installation": "install_check.run_check",
    },
    starred="backward clip contrib dygraph initializer io layers nets optimizer profiler regularizer",
)
