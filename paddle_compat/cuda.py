"""The GPU functions under the names that `torch.cuda` has."""

from typing import Any

import torch

from ._core.namespace import lazy_names as _lazy_names
from ._core.place import gpu_count
from .device.cuda import *  # noqa: F403
from .device.gpu import gpu_place, host_memory
from .device.streams import stream_guard

stream = StreamContext = stream_guard


def is_initialized() -> bool:
    return gpu_count() > 0


def current_device() -> int:
    return gpu_place(None).index


def mem_get_info(device: Any = None) -> tuple[int, int]:
    """The free and total bytes. For a virtual GPU, those of the host."""
    real = gpu_place(device).device
    return torch.cuda.mem_get_info(real) if real.type == "cuda" else host_memory()


cudart, check_error, CudaError = torch.cuda.cudart, torch.cuda.check_error, torch.cuda.CudaError


class nvtx:
    """Named ranges for NVIDIA's profilers."""

    @staticmethod
    def range_push(msg: str) -> None:
        if torch.cuda.is_available():
            torch.cuda.nvtx.range_push(msg)

    @staticmethod
    def range_pop() -> None:
        if torch.cuda.is_available():
            torch.cuda.nvtx.range_pop()


nvprof_nvtx_push, nvprof_nvtx_pop = nvtx.range_push, nvtx.range_pop

__getattr__ = _lazy_names(
    __name__,
    {
        "device": "device get_stream_from_external is_available is_current_stream_capturing set_device set_stream",
        "device.typed_tensors": "BoolTensor ByteTensor CharTensor ShortTensor IntTensor LongTensor "
        "HalfTensor BFloat16Tensor FloatTensor DoubleTensor",
    },
)
