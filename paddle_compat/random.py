"""The default stream of random numbers."""

from typing import Any

from ._core.namespace import lazy_names as _lazy_names
from ._core.random import DeviceGenerator, default_cpu_generator, default_cuda_generator
from .device.selection import named_place


def initial_seed() -> int:
    return default_cpu_generator().initial_seed()


class _GeneratorType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, DeviceGenerator)


class Generator(metaclass=_GeneratorType):
    """As in Paddle, this is a device's one stream and not a new one: seeding it seeds every random op there."""

    def __new__(cls, device: Any = None) -> Any:
        place = named_place(device)
        return default_cuda_generator(place.index) if place.is_gpu_place() else default_cpu_generator()


__getattr__ = _lazy_names(__name__)
