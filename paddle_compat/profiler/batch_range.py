"""The profiler of 2.0 to 2.4, which records a range of batches."""

import sys
from collections.abc import Mapping
from typing import Any

from .sessions import is_profiler_enabled, reset_profiler, start_profiler, stop_profiler


class ProfilerOptions:
    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        self.options: dict[str, Any] = {
            "state": "All",
            "sorted_key": "default",
            "tracer_level": "Default",
            "batch_range": [0, sys.maxsize],
            "output_thread_detail": False,
            **dict.fromkeys(("profile_path", "timeline_path", "op_summary_path"), "none"),
        }
        self.options |= {key: value for key, value in (options or {}).items() if value is not None}

    def with_state(self, state: str) -> "ProfilerOptions":
        self.options["state"] = state
        return self

    def __getitem__(self, name: str) -> Any:
        if name not in self.options:
            raise ValueError(f"There is no profiler option {name!r}.")
        return None if self.options[name] == "none" else self.options[name]


class Profiler:
    def __init__(self, enabled: bool = True, options: ProfilerOptions | None = None) -> None:
        self.enabled, self.profiler_options, self.batch_id = enabled, options or ProfilerOptions(), 0

    def __enter__(self) -> "Profiler":
        _entered.append(self)
        if self.profiler_options["batch_range"][0] == 0:
            self.start()
        return self

    def __exit__(self, *_: object) -> None:
        _entered.pop()
        self.stop()

    def start(self) -> None:
        if self.enabled:
            start_profiler(self.profiler_options["state"], self.profiler_options["tracer_level"])

    def stop(self) -> None:
        if self.enabled:
            stop_profiler(self.profiler_options["sorted_key"], self.profiler_options["profile_path"])

    def reset(self) -> None:
        if self.enabled:
            reset_profiler()

    def record_step(self, change_profiler_status: bool = True) -> None:
        self.batch_id += self.enabled
        first, end = self.profiler_options["batch_range"]
        if change_profiler_status and self.batch_id == first:
            self.reset() if is_profiler_enabled() else self.start()
        if change_profiler_status and self.batch_id == end:
            self.stop()


_entered = [Profiler()]


def get_profiler() -> Profiler:
    """That of the innermost `with` block, or else a default one."""
    return _entered[-1]
