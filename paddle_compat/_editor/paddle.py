# Written by tools/editor_stubs.py.
import paddle_compat.amp as amp
import paddle_compat.audio as audio
import paddle_compat.autograd as autograd
import paddle_compat.compat as compat
import paddle_compat.cuda as cuda
import paddle_compat.dataset as dataset
import paddle_compat.device as device
import paddle_compat.distributed as distributed
import paddle_compat.distribution as distribution
import paddle_compat.fft as fft
import paddle_compat.fluid as base
import paddle_compat.fluid as fluid
import paddle_compat.framework as framework
import paddle_compat.fx as fx
import paddle_compat.geometric as geometric
import paddle_compat.hapi as hapi
import paddle_compat.hub as hub
import paddle_compat.incubate as incubate
import paddle_compat.inference as inference
import paddle_compat.interop as interop
import paddle_compat.io as io
import paddle_compat.jit as jit
import paddle_compat.linalg as linalg
import paddle_compat.metric as metric
import paddle_compat.nn as nn
import paddle_compat.onnx as onnx
import paddle_compat.optimizer as optimizer
import paddle_compat.pir as pir
import paddle_compat.pir_utils as pir_utils
import paddle_compat.profiler as profiler
import paddle_compat.quantization as quantization
import paddle_compat.random as random
import paddle_compat.reader as reader
import paddle_compat.regularizer as regularizer
import paddle_compat.signal as signal
import paddle_compat.sparse as sparse
import paddle_compat.static as static
import paddle_compat.sysconfig as sysconfig
import paddle_compat.tensor as tensor
import paddle_compat.tensorrt as tensorrt
import paddle_compat.testing as testing
import paddle_compat.text as text
import paddle_compat.utils as utils
import paddle_compat.version as version
import paddle_compat.vision as vision
from .._core.dtype import (VarType as dtype, get_default_dtype, set_default_dtype)
from .._core.names.lookup import (supported)
from .._core.op_table import (op as register_op)
from .._core.place import (CPUPlace, CUDAPinnedPlace, CUDAPlace, is_compiled_with_cuda)
from .._core.random import (seed)
from .._core.tensor import (Tensor)
from .._graph.modes import (disable_static, enable_static, in_dynamic_mode)
from .._ops import (ops)
from ..amp import (autocast, get_autocast_dtype, is_autocast_enabled)
from ..amp.casting import (get_autocast_cpu_dtype, get_autocast_gpu_dtype)
from ..audio.functional.window import (bartlett_window, blackman_window, hamming_window, hann_window,
    kaiser_window)
from ..autograd import (grad)
from ..device import (device_guard, get_cudnn_version, get_device, set_device)
from ..device.selection import (is_compiled_with_cinn, is_compiled_with_custom_device,
    is_compiled_with_distribute, is_compiled_with_ipu, is_compiled_with_mlu, is_compiled_with_npu,
    is_compiled_with_rocm, is_compiled_with_xpu)
from ..device.typed_tensors import (BFloat16Tensor, BoolTensor, ByteTensor, CharTensor, DoubleTensor,
    FloatTensor, HalfTensor, IntTensor, LongTensor, ShortTensor)
from ..distributed import (DataParallel)
from ..framework import (CustomPlace, IPUPlace, MLUPlace, NPUPlace, XPUPlace, get_flags, set_flags)
from ..hapi import (Model, callbacks, flops, summary)
from ..interop import (from_torch, to_fx, to_torch)
from ..interop.source import (to_source)
from ..io.checkpoints import (async_save, clear_async_save_task_queue, load, save)
from ..nn.functional import (adaptive_avg_pool1d, conv1d, conv2d, conv3d, group_norm, layer_norm)
from ..nn.lazy import (LazyGuard)
from ..nn.parameters import (ParamAttr, create_parameter)
from ..random import (Generator)
from ..reader import (batch)
from ..tensor.raw_bytes import (MmapStorage)
from ..utils import (check_shape, disable_signal_handler)
from ..utils.dlpack import (from_dlpack, to_dlpack)
__all__ = ["BFloat16Tensor", "BoolTensor", "ByteTensor", "CPUPlace", "CUDAPinnedPlace", "CUDAPlace",
    "CharTensor", "CustomPlace", "DataParallel", "DoubleTensor", "FloatTensor", "Generator", "HalfTensor",
    "IPUPlace", "IntTensor", "LazyGuard", "LongTensor", "MLUPlace", "MmapStorage", "Model", "NPUPlace",
    "ParamAttr", "ShortTensor", "Tensor", "XPUPlace", "adaptive_avg_pool1d", "amp", "async_save", "audio",
    "autocast", "autograd", "bartlett_window", "base", "batch", "blackman_window", "callbacks", "check_shape",
    "clear_async_save_task_queue", "compat", "conv1d", "conv2d", "conv3d", "create_parameter", "cuda",
    "dataset", "device", "device_guard", "disable_signal_handler", "disable_static", "distributed",
    "distribution", "dtype", "enable_static", "fft", "flops", "fluid", "framework", "from_dlpack",
    "from_torch", "fx", "geometric", "get_autocast_cpu_dtype", "get_autocast_dtype", "get_autocast_gpu_dtype",
    "get_cudnn_version", "get_default_dtype", "get_device", "get_flags", "grad", "group_norm",
    "hamming_window", "hann_window", "hapi", "hub", "in_dynamic_mode", "incubate", "inference", "interop",
    "io", "is_autocast_enabled", "is_compiled_with_cinn", "is_compiled_with_cuda",
    "is_compiled_with_custom_device", "is_compiled_with_distribute", "is_compiled_with_ipu",
    "is_compiled_with_mlu", "is_compiled_with_npu", "is_compiled_with_rocm", "is_compiled_with_xpu", "jit",
    "kaiser_window", "layer_norm", "linalg", "load", "metric", "nn", "onnx", "ops", "optimizer", "pir",
    "pir_utils", "profiler", "quantization", "random", "reader", "register_op", "regularizer", "save", "seed",
    "set_default_dtype", "set_device", "set_flags", "signal", "sparse", "static", "summary", "supported",
    "sysconfig", "tensor", "tensorrt", "testing", "text", "to_dlpack", "to_fx", "to_source", "to_torch",
    "utils", "version", "vision"]
