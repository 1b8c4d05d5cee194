"""Recording chosen steps of a program, and timing all of them."""

import contextlib
import datetime
import json
import os
import socket
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any

import torch

from .._core.place import current_device
from ..io import loader
from ..io.datasets import require
from .results import ProfilerResult, SortedKeys, SummaryView

__all__ = [
    "Profiler",
    "ProfilerState",
    "ProfilerTarget",
    "RecordEvent",
    "TracerEventType",
    "export_chrome_tracing",
    "export_protobuf",
    "make_scheduler",
]

ProfilerState = Enum("ProfilerState", "CLOSED READY RECORD RECORD_AND_RETURN", start=0)
ProfilerTarget = Enum("ProfilerTarget", "CPU GPU XPU CUSTOM_DEVICE", start=0)
TracerEventType = Enum(
    "TracerEventType",
    "Operator Dataloader ProfileStep CudaRuntime Kernel Memcpy Memset UserDefined OperatorInner Forward Backward "
    "Optimization Communication PythonOp PythonUserDefined",
    start=0,
)
Handler = Callable[["Profiler"], None]


class RecordEvent(contextlib.ContextDecorator):
    """Names a span of the program in the trace."""

    def __init__(self, name: str, event_type: TracerEventType = TracerEventType.PythonUserDefined) -> None:
        self.name, self.event_type = name, event_type
        self._open: list[Any] = []

    def begin(self) -> None:
        self._open.append(torch.profiler.record_function(self.name).__enter__())

    def end(self) -> None:
        if self._open:
            self._open.pop().__exit__(None, None, None)

    def __enter__(self) -> "RecordEvent":
        self.begin()
        return self

    def __exit__(self, *_: Any) -> None:
        self.end()


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> Callable[[int], ProfilerState]:
    """Gives each step's state. The cycle runs `repeat` times, or for ever if that is 0."""
    require(
        min(closed, ready, record - 1, repeat, skip_first) >= 0, "No count can be negative, nor record 0."
    )

    def state_of(step: int) -> ProfilerState:
        cycle, at = divmod(step - skip_first, closed + ready + record)
        if cycle < 0 or 0 < repeat <= cycle:
            return ProfilerState.CLOSED
        return ProfilerState(
            sum(at >= edge for edge in (closed, closed + ready, closed + ready + record - 1))
        )

    return state_of


def _exporter(folder: str, worker_name: str | None, format: str) -> Handler:
    def export(profiler: "Profiler") -> None:
        worker = worker_name or f"host_{socket.gethostname()}pid_{os.getpid()}"
        name = f"{worker}_time_{datetime.datetime.now():%Y_%m_%d_%H_%M_%S_%f}.paddle_trace.{format}"
        profiler.export(os.path.join(folder, name), format)

    return export


def export_chrome_tracing(dir_name: str, worker_name: str | None = None) -> Handler:
    return _exporter(dir_name, worker_name, "json")


def export_protobuf(dir_name: str, worker_name: str | None = None) -> Handler:
    return _exporter(dir_name, worker_name, "pb")


class _Timer:
    """The steps since the last report."""

    def __init__(self) -> None:
        self.steps = self.samples = 0
        self.seconds = self.waiting = 0.0
        self._mark = time.perf_counter()

    def step(self, samples: int | None) -> None:
        before, self._mark = self._mark, time.perf_counter()
        self.seconds += self._mark - before
        self.steps += 1
        self.samples += samples or 0

    def report(self, unit: str) -> str:
        if not self.steps:
            return ""
        reading = f" reader_cost: {self.waiting / self.steps:.5f} s" if self.waiting else ""
        count, unit = (self.samples, unit) if self.samples else (self.steps, "steps")
        return f"{reading} batch_cost: {self.seconds / self.steps:.5f} s ips: {count / self.seconds:.3f} {unit}/s"


class Profiler:
    """`scheduler` is a function of the step, or the range `(first, end)` of steps to record."""

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Any = None,
        on_trace_ready: Handler | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: Iterable[str] = (),
        with_flops: bool = False,
    ) -> None:
        present = {ProfilerTarget.CPU, *([ProfilerTarget.GPU] if current_device().type == "cuda" else [])}
        wanted = set(targets or present)
        if absent := [*(target.name for target in wanted - present), *custom_device_types]:
            warnings.warn(f"There is no such device to profile: {', '.join(absent)}.", stacklevel=2)
        if isinstance(scheduler, list | tuple):
            first, end = max(scheduler[0], 0), scheduler[1]
            scheduler = make_scheduler(
                closed=max(first - 1, 0), ready=min(first, 1), record=end - first, repeat=1
            )
        self.targets, self.scheduler = wanted & present, scheduler or (lambda _: ProfilerState.RECORD)
        self.on_trace_ready = on_trace_ready or export_chrome_tracing("profiler_log")
        self.timer_only, self.emit_nvtx, self.step_num = timer_only, emit_nvtx, 0
        self.current_state = self.scheduler(0)
        self.profiler_result: ProfilerResult | None = None
        self._options = {
            "record_shapes": record_shapes,
            "profile_memory": profile_memory,
            "with_flops": with_flops,
        }
        self._recorder: Any = None
        self._flops = 0
        self._timer, self._span, self._session = _Timer(), contextlib.ExitStack(), contextlib.ExitStack()

    def __enter__(self) -> "Profiler":
        self.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self.stop()

    def _note_wait(self, seconds: float) -> None:
        self._timer.waiting += seconds

    def start(self) -> None:
        self._timer = _Timer()
        loader.wait_listeners.append(self._note_wait)
        self._session.callback(loader.wait_listeners.remove, self._note_wait)
        if self.emit_nvtx and self.timer_only and ProfilerTarget.GPU in self.targets:
            self._session.enter_context(torch.autograd.profiler.emit_nvtx())
        self._begin_step()

    def step(self, num_samples: int | None = None) -> None:
        self._timer.step(num_samples)
        self._span.close()
        self.step_num += 1
        ended, self.current_state = self.current_state, self.scheduler(self.step_num)
        if ended is ProfilerState.RECORD_AND_RETURN or not self._records():
            self._finish_trace()
        self._begin_step()

    def stop(self) -> None:
        self._span.close()
        self._session.close()
        self._finish_trace()

    def _records(self) -> bool:
        return not self.timer_only and self.current_state in (
            ProfilerState.RECORD,
            ProfilerState.RECORD_AND_RETURN,
        )

    def _begin_step(self) -> None:
        if not self._records():
            return
        if self._recorder is None:
            kinds = torch.profiler.ProfilerActivity
            activities = [kinds.CPU, *([kinds.CUDA] if ProfilerTarget.GPU in self.targets else [])]
            self._recorder = torch.profiler.profile(activities=activities, acc_events=True, **self._options)  # type: ignore[arg-type]
            self._recorder.start()
        self._span.enter_context(RecordEvent(f"ProfileStep#{self.step_num}"))

    def _finish_trace(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder is None:
            return
        recorder.stop()
        with tempfile.TemporaryDirectory() as folder:
            recorder.export_chrome_trace(path := os.path.join(folder, "trace.json"))
            with open(path, "rb") as file:
                self.profiler_result = ProfilerResult(json.load(file))
        if self._options["with_flops"]:
            self._flops = sum(event.flops or 0 for event in recorder.events())
        self.on_trace_ready(self)

    def step_info(self, unit: str | None = None) -> str:
        """The mean cost of the steps since the last call."""
        timer, self._timer = self._timer, _Timer()
        return timer.report(unit or "samples")

    def export(self, path: str = "", format: str = "json") -> None:
        if self.profiler_result:
            self.profiler_result.save(path, format)

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: Any = None,
    ) -> None:
        """Print the last trace's times by name. The operators are torch's."""
        if self.profiler_result:
            views = [views] if isinstance(views, SummaryView) else views
            print(self.profiler_result.tables(sorted_by, thread_sep, time_unit, views))
        if self._options["with_flops"]:
            print(f"Total Flops: {self._flops}")
