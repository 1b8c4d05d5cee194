"""Listing devices."""

from ..._core.checks import check_choice
from ..._core.place import Place, is_compiled_with_cuda
from ...framework import cpu_places, cuda_places


def get_places(device_count: int | None = None, device_type: str | None = None) -> list[Place]:
    """The first `device_count` places of that type, or all of them. By default, GPUs if there are any."""
    check_choice(device_type, "device_type", ("CPU", "CUDA", "AUTO", None))
    if device_type == "CUDA" or (device_type != "CPU" and is_compiled_with_cuda()):
        return cuda_places()[: device_count or None]
    return cpu_places(device_count or None)
