"""Named stopwatches that wait for the device."""

import time
from collections.abc import Iterable

from ...._core.checks import require
from ....device import synchronize


class _Timer:
    def __init__(self, name: str) -> None:
        self.name, self.start_time = name, time.time()
        self.reset()

    def reset(self) -> None:
        self.elapsed_, self.started_ = 0.0, False

    def start(self) -> None:
        require(not self.started_, f"The timer {self.name!r} is already running.")
        synchronize()
        self.start_time, self.started_ = time.time(), True

    def stop(self) -> None:
        require(self.started_, f"The timer {self.name!r} is not running.")
        synchronize()
        self.elapsed_, self.started_ = self.elapsed_ + time.time() - self.start_time, False

    def elapsed(self, reset: bool = True) -> float:
        """The seconds so far. A running timer goes on running."""
        if running := self.started_:
            self.stop()
        seconds = self.elapsed_
        if reset:
            self.reset()
        if running:
            self.start()
        return seconds


_GPUEventTimer = _Timer


class Timers:
    def __init__(self) -> None:
        self.timers: dict[str, _Timer] = {}

    def __call__(self, name: str, use_event: bool = False) -> _Timer:
        return self.timers.setdefault(name, _Timer(name))

    def log(self, names: Iterable[str], normalizer: float = 1.0, reset: bool = True) -> None:
        times = (f"{name}: {1000 * self.timers[name].elapsed(reset) / normalizer:.2f}" for name in names)
        print("time (ms)", *times, sep=" | ", flush=True)


_GLOBAL_TIMERS: Timers | None = None


def is_timer_initialized() -> bool:
    return _GLOBAL_TIMERS is not None


def set_timers() -> None:
    global _GLOBAL_TIMERS
    require(_GLOBAL_TIMERS is None, "set_timers has already been called.")
    _GLOBAL_TIMERS = Timers()


def get_timers() -> Timers:
    assert _GLOBAL_TIMERS is not None, "Call set_timers first."
    return _GLOBAL_TIMERS
