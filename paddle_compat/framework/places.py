"""Lists of places, and the kinds of hardware that we refuse."""

import os
from collections.abc import Sequence
from typing import Any, NoReturn

from .._core.place import CPUPlace, CUDAPinnedPlace, CUDAPlace, Place, gpu_count

__all__ = [
    "CustomPlace",
    "IPUPlace",
    "MLUPlace",
    "NPUPlace",
    "XPUPlace",
    "cpu_places",
    "cuda_pinned_places",
    "cuda_places",
]


class _UnsupportedPlace(Place):
    """Programs test `isinstance(place, XPUPlace)`, so the classes exist, but none can be made."""

    def __init__(self, *_: Any) -> NoReturn:
        raise ValueError(f"{type(self).__name__} is not supported. Use CPUPlace or CUDAPlace.")


class XPUPlace(_UnsupportedPlace):
    pass


class NPUPlace(_UnsupportedPlace):
    pass


class MLUPlace(_UnsupportedPlace):
    pass


class IPUPlace(_UnsupportedPlace):
    pass


class CustomPlace(_UnsupportedPlace):
    pass


def cpu_places(device_count: int | None = None) -> list[Place]:
    """`device_count` CPU places, or as many as the variable CPU_NUM says."""
    return [CPUPlace()] * (int(os.environ.get("CPU_NUM", 1)) if device_count is None else device_count)


def cuda_places(device_ids: int | Sequence[int] | None = None) -> list[Place]:
    """The given GPUs, or those in FLAGS_selected_gpus, or all."""
    if device_ids is None:
        selected = os.environ.get("FLAGS_selected_gpus")
        device_ids = [int(i) for i in selected.split(",")] if selected else range(max(gpu_count(), 1))
    return [CUDAPlace(i) for i in ([device_ids] if isinstance(device_ids, int) else device_ids)]


def cuda_pinned_places(device_count: int | None = None) -> list[Place]:
    return [CUDAPinnedPlace()] * (len(cuda_places()) if device_count is None else device_count)
