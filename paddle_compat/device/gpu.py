"""A GPU's properties, memory and random state. A virtual GPU holds no GPU memory."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .._core.checks import check_choice
from .._core.place import Place, as_place, current_place, gpu_count
from .._core.random import seed as manual_seed
from .selection import named_place

__all__ = [
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "ipc_collect",
    "is_bf16_supported",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "memory_summary",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "reset_peak_memory_stats",
    "set_rng_state",
]


manual_seed_all = manual_seed


class DeviceProperties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


def gpu_place(device: Any) -> Place:
    """The GPU that `device` names. None is the current one."""
    place = as_place("gpu") if device is None and not current_place().is_gpu_place() else named_place(device)
    if not place.is_gpu_place():
        raise ValueError(f"device must be a GPU, such as 'gpu:0', not {device!r}.")
    return place


def device_count() -> int:
    return gpu_count()


def get_device_properties(device: Any = None) -> DeviceProperties:
    real = gpu_place(device).device
    if real.type == "cuda":
        found = torch.cuda.get_device_properties(real)
        return DeviceProperties(*(getattr(found, field) for field in DeviceProperties._fields))
    # Capability 8.0 is what programs ask for before they use bfloat16, which the CPU computes too.
    return DeviceProperties("Virtual GPU", 8, 0, host_memory()[1], os.cpu_count() or 1)


def host_memory() -> tuple[int, int]:
    """The free and total bytes. macOS doesn't tell the first, and Windows, which gets a common size, tells neither."""
    if not hasattr(os, "sysconf"):
        return 16 << 30, 16 << 30
    free = "SC_AVPHYS_PAGES" if "SC_AVPHYS_PAGES" in os.sysconf_names else "SC_PHYS_PAGES"
    page = os.sysconf("SC_PAGE_SIZE")
    return page * os.sysconf(free), page * os.sysconf("SC_PHYS_PAGES")


def get_device_name(device: Any = None) -> str:
    return get_device_properties(device).name


def get_device_capability(device: Any = None) -> tuple[int, int]:
    properties = get_device_properties(device)
    return properties.major, properties.minor


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return including_emulation or (current_place().is_gpu_place() and get_device_capability()[0] >= 8)


def _from_allocator(name: str, virtual: Any) -> Callable[..., Any]:
    def ask(device: Any = None) -> Any:
        real = gpu_place(device).device
        return getattr(torch.cuda, name)(real) if real.type == "cuda" else virtual

    ask.__name__ = ask.__qualname__ = name
    return ask


memory_allocated = _from_allocator("memory_allocated", 0)
memory_reserved = _from_allocator("memory_reserved", 0)
max_memory_allocated = _from_allocator("max_memory_allocated", 0)
max_memory_reserved = _from_allocator("max_memory_reserved", 0)
reset_peak_memory_stats = _from_allocator("reset_peak_memory_stats", None)
reset_max_memory_allocated = reset_max_memory_reserved = reset_peak_memory_stats
_summary = _from_allocator("memory_summary", "A virtual GPU holds no GPU memory.")


def device_memory_stat_current_value(stat_type: str, dev_id: int) -> int:
    check_choice(stat_type, "stat_type", ("Allocated", "Reserved"))
    return (memory_allocated if stat_type == "Allocated" else memory_reserved)(dev_id)


def device_memory_stat_peak_value(stat_type: str, dev_id: int) -> int:
    check_choice(stat_type, "stat_type", ("Allocated", "Reserved"))
    return (max_memory_allocated if stat_type == "Allocated" else max_memory_reserved)(dev_id)


def memory_summary(device: Any = None) -> None:
    print(_summary(device))


def empty_cache() -> None:
    torch.cuda.empty_cache()


def ipc_collect() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.ipc_collect()


def get_rng_state(device: Any = None) -> torch.Tensor:
    real = named_place(device).device
    return torch.cuda.get_rng_state(real) if real.type == "cuda" else torch.get_rng_state()


def set_rng_state(new_state: torch.Tensor, device: Any = None) -> None:
    real = named_place(device).device
    if real.type == "cuda":
        torch.cuda.set_rng_state(new_state, real)
    else:
        torch.set_rng_state(new_state)
