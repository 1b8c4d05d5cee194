"""The current device, and which kinds exist."""

from contextlib import AbstractContextManager
from typing import Any

import torch

from .._core.place import (
    CUDAPlace,
    Place,
    as_place,
    current_place,
    gpu_count,
    is_compiled_with_cuda,
    on_place,
    set_place,
)
from .._core.state import state
from ..framework.places import CustomPlace, IPUPlace, XPUPlace

__all__ = [
    "CustomPlace",
    "IPUPlace",
    "XPUPlace",
    "device",
    "device_guard",
    "get_all_custom_device_type",
    "get_all_device_type",
    "get_available_custom_device",
    "get_available_device",
    "get_cudnn_version",
    "get_device",
    "is_available",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_distribute",
    "is_compiled_with_ipu",
    "is_compiled_with_mlu",
    "is_compiled_with_npu",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "set_device",
]

#: What virtual GPUs report. Programs compare it with a minimum before they use cuDNN's ops.
VIRTUAL_CUDNN = 8900


def named_place(device: Any) -> Place:
    """A Place, its name, or the number of a GPU. None is the current place."""
    return CUDAPlace(device) if isinstance(device, int) else as_place(device)


def set_device(device: Any) -> Place:
    """Put new tensors on "cpu", "gpu" or "gpu:N"."""
    place = named_place(device)
    set_place(place)
    return place


def get_device(input: Any = None) -> Any:
    """The current device's name. Given a tensor: the number of its GPU, or -1."""
    if input is not None:
        return input.place.index if input.place.is_gpu_place() else -1
    place = current_place()
    return f"gpu:{place.index}" if place.is_gpu_place() else "cpu"


def device_guard(device: Any = None) -> AbstractContextManager[None]:
    """Make `device` the current one inside the block."""
    return on_place(named_place(device))


device = device_guard
is_available = is_compiled_with_cuda


def _never() -> bool:
    """Only CPUs and CUDA GPUs are supported, and torch is the only compiler."""
    return False


is_compiled_with_xpu = is_compiled_with_ipu = is_compiled_with_npu = is_compiled_with_mlu = _never
is_compiled_with_cinn = _never


def is_compiled_with_custom_device(device_type: str) -> bool:
    return device_type in get_all_custom_device_type()


def is_compiled_with_rocm() -> bool:
    return torch.version.hip is not None


def is_compiled_with_distribute() -> bool:
    return torch.distributed.is_available()


def get_cudnn_version() -> int | None:
    if not gpu_count():
        return None
    return VIRTUAL_CUDNN if state.virtual_gpus else torch.backends.cudnn.version()


def get_all_device_type() -> list[str]:
    return ["cpu", "gpu"] if gpu_count() else ["cpu"]


def get_available_device() -> list[str]:
    return ["cpu", *(f"gpu:{index}" for index in range(gpu_count()))]


def get_all_custom_device_type() -> list[str]:
    """The plug-in devices, of which there are none."""
    return []


get_available_custom_device = get_all_custom_device_type
