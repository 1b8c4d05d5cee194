"""Seeds and generators. Random streams are torch's."""

import hashlib
from typing import Any

import numpy as np
import torch

from .place import gpu_count
from .state import state

_OWN = b" torch "


class GeneratorState:
    """A point in a random stream.

    It pickles as Paddle's does, as a device, a seed and an offset, so either side reads the other's files. Before
    Paddle 3, a CPU's stream starts again from its seed when it is unpickled. Paddle 3 adds its engine as text.
    """

    __module__ = "paddle_compat.base.libpaddle"
    _fields: tuple[int, ...] = (-1, 0, 0)
    _stream: torch.Tensor | None = None

    def current_seed(self) -> int:
        return self._fields[1]

    def __getstate__(self) -> tuple[Any, ...]:
        if not state.level.pickles_as_paddle_3:
            return self._fields
        stream = b"" if self._stream is None or self._fields[0] >= 0 else self._stream.numpy().tobytes()
        words = np.frombuffer(hashlib.shake_128(stream + repr(self._fields).encode()).digest(312 * 8), "<u8")
        # Paddle reads an engine of 312 words and a position, and passes over the rest.
        text = " ".join(map(str, [*words.tolist(), 312])).encode() + _OWN + stream.hex().encode()
        return *self._fields, list(text)

    def __setstate__(self, fields: Any) -> None:
        kinds = [type(field) for field in fields] if isinstance(fields, tuple) else None
        if kinds not in ([int] * 3, [int, int, int, list]):
            raise ValueError("A generator's state is three integers: its device, seed and offset.")
        self._fields = fields[:3]
        if len(fields) > 3 and fields[0] < 0:
            engine, _, stream = bytes(fields[3]).partition(_OWN)
            if stream:
                self._stream = torch.frombuffer(bytearray.fromhex(stream.decode()), dtype=torch.uint8)
            else:  # torch has no such engine, but each of its states gives a stream of its own.
                own_seed = int.from_bytes(hashlib.shake_128(engine).digest(7), "little")
                self._stream = torch.Generator().manual_seed(own_seed).get_state()

    def __deepcopy__(self, memo: Any = None) -> "GeneratorState":
        return self  # It never changes.

    __copy__ = __deepcopy__


class DeviceGenerator:
    """The stream that a device's random ops draw from."""

    def __init__(self, stream: torch.Generator) -> None:
        self._stream = stream

    def get_state(self) -> GeneratorState:
        stream, saved = self._stream, GeneratorState()
        on_gpu = stream.device.type == "cuda"
        device, offset = (stream.device.index or 0, stream.get_offset()) if on_gpu else (-1, 0)
        saved._fields, saved._stream = (device, stream.initial_seed(), offset), stream.get_state()
        return saved

    def set_state(self, saved: GeneratorState | torch.Tensor) -> None:
        if isinstance(saved, torch.Tensor):
            self._stream.set_state(saved)
        elif not isinstance(saved, GeneratorState):
            raise TypeError(f"A generator takes what get_state gave, not a {type(saved).__name__}.")
        elif saved._stream is not None:
            self._stream.set_state(saved._stream)
        else:
            _, seed, offset = saved._fields
            self._stream.manual_seed(seed)
            if self._stream.device.type == "cuda":
                self._stream.set_offset(offset + -offset % 4)  # torch's offsets are multiples of four.

    def manual_seed(self, seed: int) -> "DeviceGenerator":
        self._stream.manual_seed(int(seed))
        return self

    def seed(self) -> int:
        """Start from a seed that doesn't repeat, and give it."""
        return self._stream.seed()

    def initial_seed(self) -> int:
        return self._stream.initial_seed()

    def random(self) -> int:
        """The stream's next integer."""
        value = torch.empty((), dtype=torch.int64, device=self._stream.device)
        return int(value.random_(generator=self._stream))


_CPU = DeviceGenerator(torch.default_generator)


def default_cpu_generator() -> DeviceGenerator:
    return _CPU


def default_cuda_generator(device_id: int) -> DeviceGenerator:
    if not 0 <= device_id < gpu_count():
        raise ValueError(f"There is no GPU {device_id}: this process sees {gpu_count()}.")
    if state.virtual_gpus:  # Virtual GPUs draw from the CPU's stream.
        return _CPU
    torch.cuda.init()
    return DeviceGenerator(torch.cuda.default_generators[device_id])


def seed(seed: int) -> DeviceGenerator:
    """Make the run repeatable, on every device."""
    torch.manual_seed(int(seed))
    return _CPU


def generator_for(seed: int, device: torch.device) -> torch.Generator | None:
    """The generator for an op's `seed` attribute: 0 is the global stream, and any other repeats at each call."""
    return torch.Generator(device).manual_seed(seed) if seed and device.type != "meta" else None
