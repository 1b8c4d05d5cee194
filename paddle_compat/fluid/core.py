"""What programs use of Paddle's C++ module."""

from enum import IntEnum
from types import SimpleNamespace
from typing import Any

import torch

from .. import _legacy_C_ops
from .._core import tensor as _tensor
from .._core.dtype import VarType as VarType
from .._core.errors import OpError
from .._core.namespace import lazy_names as _lazy_names
from .._core.place import CPUPlace as CPUPlace
from .._core.place import CUDAPlace as CUDAPlace
from .._core.place import Place as Place
from .._core.place import current_place, gpu_count
from .._graph.operator import OpRole
from .._graph.scope import LoDTensor, Scope
from .._graph.variable import EMPTY, GRAD
from .._ops import load_all
from ..autograd.reverse import register_saved_tensors_hooks, reset_saved_tensors_hooks
from ..framework.flags import FLAGS

Tensor = DenseTensor = LoDTensor
_Scope = Scope
DataType = VarType
VarBase = _tensor.Tensor
ops = _legacy_C_ops


def _sparse_coo_tensor(indices: Any, values: Any, dense_shape: Any, stop_gradient: bool) -> _tensor.Tensor:
    from ..sparse import sparse_coo_tensor

    return sparse_coo_tensor(indices, values, dense_shape, stop_gradient=stop_gradient)


def _run_custom_op(op_type: str, *args: Any) -> list[Any]:
    from ..utils.cpp_extension.library import run_custom_op

    return run_custom_op(op_type, *args)


eager = SimpleNamespace(
    _run_custom_op=_run_custom_op,
    sparse_coo_tensor=_sparse_coo_tensor,
    Tensor=_tensor.Tensor,
    ops=SimpleNamespace(legacy=ops),
    register_saved_tensors_hooks=register_saved_tensors_hooks,
    reset_saved_tensors_hooks=reset_saved_tensors_hooks,
)
EnforceNotMet = OpError
get_cuda_device_count = gpu_count
_has_grad = torch.is_grad_enabled


def from_dlpack(capsule: object) -> LoDTensor:
    return LoDTensor(torch.from_dlpack(capsule))


op_proto_and_checker_maker = SimpleNamespace(
    OpRole=OpRole,
    kOpRoleAttrName=lambda: "op_role",
    kOpRoleVarAttrName=lambda: "op_role_var",
    kOpNameScopeAttrName=lambda: "op_namescope",
    kOpCreationCallstackAttrName=lambda: "op_callstack",
    kOpDeviceAttrName=lambda: "op_device",
)


def _set_has_grad(enabled: bool) -> None:
    torch.set_grad_enabled(enabled)


def get_cuda_current_device_id() -> int:
    return current_place().index


def grad_var_suffix() -> str:
    return GRAD


def empty_var_name() -> str:
    return EMPTY


kGradVarSuffix, kEmptyVarName = grad_var_suffix, empty_var_name


def globals() -> Any:
    """The flags, as a mapping."""
    return FLAGS


def _absent(*_: Any) -> bool:
    """Paddle can be built with this engine or hardware, and we never are."""
    return False


is_compiled_with_ascend = is_compiled_with_cinn = is_compiled_with_custom_device = _absent
is_compiled_with_ipu = is_compiled_with_mkldnn = is_compiled_with_mlu = is_compiled_with_npu = _absent
is_compiled_with_rocm = is_compiled_with_xpu = is_compiled_with_brpc = is_compiled_with_mpi = _absent
# These two ask after oneDNN's bfloat16 kernels.
supports_bfloat16 = supports_bfloat16_fast_performance = _absent
_is_fwd_prim_enabled = _is_bwd_prim_enabled = _is_eager_prim_enabled = _is_all_prim_enabled = _absent


def get_xpu_device_count() -> int:
    return 0


def get_custom_device_count(device_type: str) -> int:
    return 0


def _engine_switch(*_: Any) -> None:
    """Chooses whether Paddle splits ops into primitives or times its kernels, which can't change a result."""


_set_prim_all_enabled = _set_prim_forward_enabled = _set_prim_backward_enabled = _engine_switch
set_prim_eager_enabled = _engine_switch
enable_autotune = disable_autotune = set_autotune_range = update_autotune_status = _engine_switch


def _set_eager_deletion_mode(threshold: float, fraction: float, fast_mode: bool) -> None:
    FLAGS["FLAGS_eager_delete_tensor_gb"] = threshold
    FLAGS["FLAGS_memory_fraction_of_eager_deletion"] = fraction
    FLAGS["FLAGS_fast_eager_deletion_mode"] = fast_mode


def get_cublas_switch() -> bool:
    """Whether float32 matrix products on a GPU may use TF32."""
    return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")


def set_cublas_switch(allow_tf32: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = bool(allow_tf32)


def get_cudnn_switch() -> bool:
    """Whether float32 convolutions and recurrent layers on a GPU may use TF32."""
    return bool(torch.backends.cudnn.allow_tf32)


def set_cudnn_switch(allow_tf32: bool) -> None:
    torch.backends.cudnn.allow_tf32 = bool(allow_tf32)


def is_compiled_with_dist() -> bool:
    return torch.distributed.is_available()


def is_compiled_with_nccl() -> bool:
    return gpu_count() > 0


def is_float16_supported(place: Place) -> bool:
    return place.is_gpu_place()


def is_bfloat16_supported(place: Place) -> bool:
    return place.is_gpu_place() and (place.device.type == "cpu" or torch.cuda.is_bf16_supported())


def op_support_gpu(op_type: str) -> bool:
    return op_type in load_all()


def get_all_op_names() -> list[str]:
    return sorted(load_all())


def cudnn_version() -> int:
    return torch.backends.cudnn.version() or 0


__getattr__ = _lazy_names(
    __name__,
    {
        "_ops.watchers.statistics": "clear_low_precision_op_list get_low_precision_op_list",
        "_ops.reading": "EOFException",
        "_core.place": "CUDAPinnedPlace is_compiled_with_cuda",
        "_core.random": "GeneratorState default_cpu_generator default_cuda_generator",
        "device.gpu": "device_memory_stat_current_value device_memory_stat_peak_value",
        "static.ir_graph": "Graph",
        "_graph.desc": "BlockDesc OpDesc ProgramDesc VarDesc get_grad_op_desc",
        "_core.flat_storage": "assign_group_by_size eager_assign_group_by_size size_of_dtype",
        "fluid.dygraph.parallel": "ParallelStrategy",
        "fluid.dygraph.parallel_helper": "NCCLParallelContext",
        "profiler.sessions": "is_profiler_enabled",
        "_graph.operator": "AttrType",
        "fluid.analysis_predictor": """AnalysisConfig AnalysisPredictor PaddleBuf PaddleDType PaddleTensor
            create_paddle_predictor""",
        "fluid.tensor_files": "load_lod_tensor load_selected_rows save_lod_tensor save_selected_rows",
        "cuda": "nvprof_nvtx_pop nvprof_nvtx_push",
        "tensor.raw_bytes": "frombuffer",
        "inference": "create_predictor",
        "_graph.scope": "LoDTensorArray SelectedRows",
        "framework.places": "CustomPlace IPUPlace MLUPlace NPUPlace XPUPlace",
    },
)


class DeviceType(IntEnum):
    CPU, CUDA, NPU, XPU = range(4)
