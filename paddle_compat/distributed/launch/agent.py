"""torch's elastic agent, made to fail and restart together with the other machines' agents."""

import os
import signal
import sys
import time
from contextlib import suppress
from typing import Any

from torch.distributed import DistError, PrefixStore
from torch.distributed.elastic.agent.server.api import RunResult, WorkerGroup, WorkerSpec, WorkerState
from torch.distributed.elastic.agent.server.local_elastic_agent import LocalElasticAgent
from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs

#: A launcher that gives no sign of life for this many seconds is lost.
SILENCE_SECONDS = 20
#: How long a launcher, which may hold the store, waits for the others to hear of a failure.
_TELLING_SECONDS = 8


class Agent(LocalElasticAgent):
    """Agents post failures, heartbeats and their ranks' endpoints in the rendezvous store."""

    def __init__(self, spec: WorkerSpec, scratch: str, endpoints: list[str]) -> None:
        super().__init__(spec, DefaultLogsSpecs(scratch))
        self.endpoints = endpoints
        #: What ended the last attempt, if it failed.
        self.report = ""
        self.finished: RunResult | None = None

    def _start_workers(self, worker_group: WorkerGroup) -> dict[int, Any]:
        group: Any = worker_group
        if self.report:
            print(f"{self.report}\nStarting all ranks again.", file=sys.stderr, flush=True)
        # Only the static rendezvous keeps its store from one attempt to the next.
        attempt = self._remaining_restarts if group.spec.rdzv_handler.get_backend() == "static" else ""
        self.board = PrefixStore(f"launchers{attempt}", group.store)
        self.machine, self.machines = group.group_rank, range(group.group_world_size)
        self.board.set(f"endpoints{self.machine}", ",".join(self.endpoints))
        everyone = (self.board.get(f"endpoints{machine}").decode() for machine in self.machines)
        os.environ["PADDLE_TRAINER_ENDPOINTS"] = ",".join(everyone)
        self.heard = dict.fromkeys(self.machines, (0, time.monotonic()))
        self.report, self.next_beat, self.finished = "", 0.0, None
        return super()._start_workers(worker_group)

    def _monitor_workers(self, worker_group: WorkerGroup) -> RunResult:
        """A machine whose ranks have finished stays healthy until all have."""
        result = self.finished or super()._monitor_workers(worker_group)
        if result.state not in (WorkerState.HEALTHY, WorkerState.SUCCEEDED):
            self.report = _first_failure(result)
        try:
            if result.state is WorkerState.SUCCEEDED and self.finished is None:
                self.finished = result
                self.board.add("done", 1)
            if self.board.add("done", 0) == len(self.machines):
                return result
            self._share_failure()
        except DistError:
            self.report = self.report or "The launcher at --master has ended, or can't be reached."
            self._remaining_restarts = 0
        return (
            RunResult(WorkerState.FAILED, failures=result.failures)
            if self.report
            else RunResult(WorkerState.HEALTHY)
        )

    def _share_failure(self) -> None:
        """The first report that reaches the store is the job's."""
        self.report = self.report or self._silent_launcher()
        if self.report or self.board.check(["failure"]):
            self.report = self.board.compare_set("failure", "", self.report).decode()
            self.board.add("told", 1)
            deadline = time.monotonic() + _TELLING_SECONDS
            with suppress(DistError):  # The store's holder leaves as soon as all have heard.
                while self.board.add("told", 0) < len(self.machines) and time.monotonic() < deadline:
                    time.sleep(0.05)

    def _silent_launcher(self) -> str:
        if (now := time.monotonic()) < self.next_beat:
            return ""
        self.next_beat = now + 1
        for machine, (beats, when) in self.heard.items():
            if (count := self.board.add(f"beats{machine}", int(machine == self.machine))) != beats:
                self.heard[machine] = count, now
            elif now - when > SILENCE_SECONDS:
                self.board.add("told", 1)
                return f"The launcher of machine {machine} has been silent for {SILENCE_SECONDS} seconds."
        return ""

    def _stop_workers(self, worker_group: WorkerGroup, *args: Any, **kwargs: Any) -> None:
        """Also end what the ranks started, such as the workers of a DataLoader."""
        super()._stop_workers(worker_group, *args, **kwargs)
        for worker in worker_group.workers:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(worker.id, signal.SIGKILL)


def _first_failure(result: RunResult) -> str:
    """A rank that was told to stop leaves no report."""
    reports = [failure.error_file_data for failure in result.failures.values()]
    if reports := [report for report in reports if "ended" in report]:
        return min(reports, key=lambda report: report["ended"])["message"]
    return f"The ranks {sorted(result.failures)} were ended from outside, or could not start."
