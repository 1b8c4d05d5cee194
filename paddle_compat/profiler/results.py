"""A recorded trace: saving it, loading it and adding it up."""

import json
from collections import defaultdict
from collections.abc import Collection
from enum import Enum
from typing import Any

from .._core.checks import check_choice
from .._formats.files import reading, writing
from ..utils.tables import table

__all__ = ["SortedKeys", "SummaryView", "load_profiler_result"]

SortedKeys = Enum("SortedKeys", "CPUTotal CPUAvg CPUMax CPUMin GPUTotal GPUAvg GPUMax GPUMin", start=0)
SummaryView = Enum(
    "SummaryView",
    "DeviceView OverView ModelView DistributedView KernelView OperatorView MemoryView MemoryManipulationView UDFView",
    start=0,
)

#: The categories of torch's events that each view shows.
_CATEGORIES = {
    SummaryView.OperatorView: ("cpu_op",),
    SummaryView.KernelView: ("kernel",),
    SummaryView.MemoryManipulationView: ("gpu_memcpy", "gpu_memset"),
    SummaryView.UDFView: ("user_annotation",),
}
_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}


class ProfilerResult:
    def __init__(self, trace: dict[str, Any]) -> None:
        #: In Chrome's trace format.
        self.trace = trace

    def save(self, path: str, format: str = "json") -> None:
        """Write JSON, or for "pb" the same as a `google.protobuf.Struct`."""
        from google.protobuf import json_format, struct_pb2

        check_choice(format, "format", ("json", "pb"))
        with writing(path) as file:
            if format == "json":
                file.write(json.dumps(self.trace).encode())
            else:
                file.write(json_format.ParseDict(self.trace, struct_pb2.Struct()).SerializeToString())

    def _rows(self, categories: Collection[str], thread_sep: bool, unit: float) -> list[tuple[Any, ...]]:
        times = defaultdict(list)
        for event in self.trace["traceEvents"]:
            if event.get("ph") == "X" and event.get("cat") in categories:
                name = "ProfileStep" if event["name"].startswith("ProfileStep#") else event["name"]
                times[f"{name} (thread {event['tid']})" if thread_sep else name].append(event["dur"] / unit)
        return [(name, len(t), sum(t), sum(t) / len(t), max(t), min(t)) for name, t in times.items()]

    def tables(self, sorted_by: SortedKeys, thread_sep: bool, time_unit: str, views: Any) -> str:
        check_choice(time_unit, "time_unit", _MICROSECONDS)
        lines = []
        for view in views or _CATEGORIES:
            check_choice(view, "A view", _CATEGORIES)
            rows = self._rows(_CATEGORIES[view], thread_sep, _MICROSECONDS[time_unit])
            rows.sort(
                key=lambda row: row[2 + sorted_by.value % 4], reverse=not sorted_by.name.endswith("Min")
            )
            if rows:
                cells = [(name, calls, *(f"{time:.3f}" for time in times)) for name, calls, *times in rows]
                lines += [
                    f"{view.name} ({time_unit})",
                    *table(["Name", "Calls", "Total", "Avg", "Max", "Min"], cells),
                ]
        return "\n".join(lines)


def load_profiler_result(filename: str) -> ProfilerResult:
    from google.protobuf import json_format, message, struct_pb2

    with reading(filename) as source:
        data = source.read(source.remaining)
    try:
        trace = (
            json.loads(data)
            if data[:1] == b"{"
            else json_format.MessageToDict(struct_pb2.Struct.FromString(data))
        )
    except (ValueError, message.DecodeError):
        trace = {}
    if "traceEvents" not in trace:
        raise source.error("is not a trace that paddle_compat's profiler wrote")
    return ProfilerResult(trace)
