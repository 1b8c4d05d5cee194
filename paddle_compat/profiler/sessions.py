"""The profiler of 1.x, which functions start and stop."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._core.checks import check_choice
from . import Profiler, ProfilerTarget, SortedKeys

__all__ = ["profiler", "reset_profiler", "start_profiler", "stop_profiler"]

_ORDERS = {"max": SortedKeys.CPUMax, "min": SortedKeys.CPUMin, "ave": SortedKeys.CPUAvg}
_running: list[Profiler] = []


def is_profiler_enabled() -> bool:
    return bool(_running)


def start_profiler(state: str, tracer_option: str = "Default") -> None:
    check_choice(state, "state", ("CPU", "GPU", "All"))
    check_choice(tracer_option, "tracer_option", ("Default", "OpDetail", "AllOpDetail"))
    if not _running:
        targets = [ProfilerTarget.CPU] if state == "CPU" else None
        _running.append(Profiler(targets=targets, on_trace_ready=lambda _: None))
        _running[0].start()


def reset_profiler() -> None:
    """Forget what has been recorded."""
    for running in _running:
        running.stop()
        running.start()


def stop_profiler(sorted_key: str | None = None, profile_path: str | None = "/tmp/profile") -> None:
    """Print the times, and write a Chrome trace."""
    check_choice(sorted_key or "default", "sorted_key", ("default", "calls", "total", *_ORDERS))
    if _running:
        running = _running.pop()
        running.stop()
        running.summary(_ORDERS.get(sorted_key or "", SortedKeys.CPUTotal))
        if profile_path:
            running.export(profile_path)


@contextmanager
def profiler(
    state: str,
    sorted_key: str | None = None,
    profile_path: str = "/tmp/profile",
    tracer_option: str = "Default",
) -> Iterator[None]:
    start_profiler(state, tracer_option)
    try:
        yield
    finally:
        stop_profiler(sorted_key, profile_path)
