"""PaddlePaddle's Python API on PyTorch. Importing this also makes `import paddle` give it."""

import os as _os
import sys as _sys
from math import e, inf, nan, pi
from typing import TYPE_CHECKING, Any

from . import _core, signal
from ._core import alias as _alias
from ._core.children import set_imports_aside as _set_imports_aside
from ._core.dtype import VarType as dtype
from ._core.dtype import get_default_dtype as get_default_dtype
from ._core.dtype import set_default_dtype as set_default_dtype
from ._core.names.lookup import supported as supported
from ._core.namespace import lazy_names as _lazy_names
from ._core.namespace import lend as _lend
from ._core.op_table import op as register_op
from ._core.place import CPUPlace as CPUPlace
from ._core.place import CUDAPinnedPlace as CUDAPinnedPlace
from ._core.place import CUDAPlace as CUDAPlace
from ._core.place import is_compiled_with_cuda as is_compiled_with_cuda
from ._core.random import seed as seed
from ._core.state import state as _state
from ._core.tensor import Tensor as Tensor
from ._formats.attach import attach_formats as _attach_formats
from ._graph.modes import disable_static as disable_static
from ._graph.modes import enable_static as enable_static
from ._graph.modes import in_dynamic_mode as in_dynamic_mode
from ._lent_down import LENT_DOWN as _LENT_DOWN
from ._ops import ops as ops
from .tensor import *

bool = dtype.BOOL
uint8, int8, int16, int32, int64 = dtype.UINT8, dtype.INT8, dtype.INT16, dtype.INT32, dtype.INT64
float16, bfloat16, float32, float64 = dtype.FP16, dtype.BF16, dtype.FP32, dtype.FP64
complex64, complex128 = dtype.COMPLEX64, dtype.COMPLEX128
half, float, double, cfloat, cdouble = float16, float32, float64, complex64, complex128
short, int, long = int16, int32, int64
uint16, uint32, uint64 = dtype.UINT16, dtype.UINT32, dtype.UINT64
float8_e4m3fn, float8_e5m2 = dtype.FP8_E4M3FN, dtype.FP8_E5M2
pstring, raw = dtype.STRING, dtype.RAW

if TYPE_CHECKING:
    from ._editor.paddle import *

# Top-level names that load with their package, on first use.
_find = _lazy_names(
    __name__,
    {
        "device": "set_device device_guard get_device get_cudnn_version",
        "device.selection": "is_compiled_with_xpu is_compiled_with_rocm is_compiled_with_cinn "
        "is_compiled_with_ipu is_compiled_with_npu is_compiled_with_mlu is_compiled_with_custom_device "
        "is_compiled_with_distribute",
        "device.typed_tensors": "BoolTensor ByteTensor CharTensor ShortTensor IntTensor LongTensor "
        "HalfTensor BFloat16Tensor FloatTensor DoubleTensor",
        "utils": "check_shape disable_signal_handler",
        "reader": "batch",
        "interop": "from_torch to_fx to_torch",
        "interop.source": "to_source",
        "audio.functional.window": "bartlett_window blackman_window hamming_window hann_window kaiser_window",
        "autograd": "grad",
        "distributed": "DataParallel",
        "framework": "CustomPlace IPUPlace MLUPlace NPUPlace XPUPlace get_flags set_flags",
        "io.checkpoints": "save load async_save clear_async_save_task_queue",
        "amp": "autocast get_autocast_dtype is_autocast_enabled",
        "amp.casting": "get_autocast_cpu_dtype get_autocast_gpu_dtype",
        "nn.functional": "adaptive_avg_pool1d conv1d conv2d conv3d group_norm layer_norm",
        "random": "Generator",
        "tensor.raw_bytes": "MmapStorage",
        "nn.lazy": "LazyGuard",
        "hapi": "Model flops summary callbacks",
        "utils.dlpack": "from_dlpack to_dlpack",
        "nn.parameters": "ParamAttr create_parameter",
    },
)
_lend(__name__, _LENT_DOWN)


def __getattr__(name: str) -> Any:
    if name == "paddle":  # Paddle's package holds a reference to itself, and programs use it.
        return _sys.modules[__name__]
    if name == "__git_commit__":
        return _find("version").commit
    return _state.level.version if name == "__version__" else _find(name)


def load_ipython_extension(shell: Any) -> None:
    """For `%load_ext paddle_compat`."""
    from .migrate.notebook import load_ipython_extension

    load_ipython_extension(shell)


_attach_formats()
_alias.install()
_set_imports_aside()
if [name for name in _os.environ if name.startswith("FLAGS_")]:
    _find("set_flags")  # Loading the flags applies those in the environment.
