"""Streams and events. On the CPU and on virtual GPUs, work is done by the time its call returns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from .._core.checks import check_choice, check_type
from .._core.place import Place, on_place
from .gpu import gpu_place
from .selection import named_place

__all__ = [
    "Event",
    "Stream",
    "StreamContext",
    "current_stream",
    "get_stream_from_external",
    "is_current_stream_capturing",
    "set_stream",
    "stream_guard",
    "synchronize",
]


class Event:
    def __init__(
        self,
        device: Any = None,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
    ) -> None:
        self.device = gpu_place(device)
        self.enable_timing = enable_timing
        on_gpu = self.device.device.type == "cuda"
        self.event_base: Any = torch.cuda.Event(enable_timing, blocking, interprocess) if on_gpu else None
        self._recorded_at = 0.0

    def record(self, stream: "Stream | None" = None) -> None:
        self._recorded_at = time.perf_counter()
        if self.event_base is not None:
            self.event_base.record((stream or current_stream(self.device)).stream_base)

    def query(self) -> bool:
        return self.event_base is None or self.event_base.query()

    def synchronize(self) -> None:
        if self.event_base is not None:
            self.event_base.synchronize()

    def elapsed_time(self, end_event: "Event") -> float:
        """Milliseconds from this event to `end_event`."""
        if self.event_base is None:
            return (end_event._recorded_at - self._recorded_at) * 1000
        return self.event_base.elapsed_time(end_event.event_base)


class Stream:
    """A queue of GPU work. Priority 1 is high and 2 is normal."""

    def __init__(self, device: Any = None, priority: int = 2, stream_base: Any = None) -> None:
        check_choice(priority, "priority", (1, 2))
        self.device = gpu_place(device)
        if stream_base is None and self.device.device.type == "cuda":
            stream_base = torch.cuda.Stream(self.device.device, priority - 2)
        self.stream_base = stream_base

    @property
    def place(self) -> Place:
        return self.device

    @property
    def cuda_stream(self) -> int:
        return 0 if self.stream_base is None else self.stream_base.cuda_stream

    def wait_event(self, event: Event) -> None:
        if self.stream_base is not None:
            self.stream_base.wait_event(event.event_base)

    def wait_stream(self, stream: "Stream") -> None:
        self.wait_event(stream.record_event())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event(self.device)
        event.record(self)
        return event

    def query(self) -> bool:
        return self.stream_base is None or self.stream_base.query()

    def synchronize(self) -> None:
        if self.stream_base is not None:
            self.stream_base.synchronize()


_current: dict[Place, Stream] = {}


def current_stream(device: Any = None) -> Stream:
    place = gpu_place(device)
    base = torch.cuda.current_stream(place.device) if place.device.type == "cuda" else None
    if place not in _current or _current[place].stream_base != base:
        _current[place] = Stream(place, stream_base=base)
    return _current[place]


def set_stream(stream: Stream) -> Stream:
    """Make `stream` its device's current one. Returns the one replaced."""
    check_type(stream, "stream", Stream)
    before, _current[stream.device] = current_stream(stream.device), stream
    if stream.stream_base is not None:
        torch.cuda.set_stream(stream.stream_base)
    return before


@contextmanager
def stream_guard(stream: Stream | None = None) -> Iterator[None]:
    if stream is None:
        yield
        return
    check_type(stream, "stream", Stream)
    with on_place(stream.device):
        before = set_stream(stream)
        try:
            yield
        finally:
            set_stream(before)


StreamContext = stream_guard


def get_stream_from_external(data_ptr: int, device: Any = None) -> Stream:
    place = gpu_place(device)
    if place.device.type != "cuda":
        raise ValueError("An external stream needs a real GPU, not a virtual one.")
    return Stream(place, stream_base=torch.cuda.ExternalStream(data_ptr, place.device))


def is_current_stream_capturing() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()


def synchronize(device: Any = None) -> None:
    """Wait for the device's queued work."""
    real = named_place(device).device
    if real.type == "cuda":
        torch.cuda.synchronize(real)
