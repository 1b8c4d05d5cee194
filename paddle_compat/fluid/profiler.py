"""The profiler of 1.x."""

from ..profiler.sessions import profiler, reset_profiler, start_profiler, stop_profiler

__all__ = ["profiler", "reset_profiler", "start_profiler", "stop_profiler"]
