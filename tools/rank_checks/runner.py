"""Running many checks in one launch."""

import faulthandler
import importlib
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch.multiprocessing.spawn import ProcessException

import paddle_compat as paddle
from paddle_compat import distributed, static
from paddle_compat._core import unique_name
from paddle_compat._core.place import set_virtual_gpus
from paddle_compat._core.state import state

from .registry import Check, all_checks

#: Ranks on a CPU are forked, so they share the seconds that these take to import.
_SLOW_IMPORTS = ("torch._dynamo", "torch.distributed.fsdp", "torch.distributed.pipelining")
#: A launch that finishes no check in this many seconds is stuck.
_PATIENCE = 180


class Result(NamedTuple):
    name: str
    ranks: int
    passed: bool
    #: What the first rank measured, or the error.
    detail: str

    def __str__(self) -> str:
        return f"{'PASS' if self.passed else 'FAIL'} {self.name} ({self.ranks} ranks) {self.detail}".rstrip()


def _run_on_rank(names: list[str], log: Path) -> None:
    faulthandler.enable()
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = False
    distributed.init_parallel_env()
    for name in names:
        paddle.seed(0)
        programs = static.program_guard(static.Program(), static.Program())
        with state.changed(static=False), programs, static.scope_guard(static.Scope()), unique_name.guard():
            detail = all_checks()[name].function()
        distributed.barrier()
        if distributed.get_rank() == 0:
            with log.open("a") as lines:
                print(json.dumps(detail or ""), file=lines)
        distributed.barrier()


def _launch(names: list[str], ranks: int, gpus: bool) -> list[Result]:
    """The results up to the first failure, which ends the launch: the other ranks may be waiting for it."""
    set_virtual_gpus(0 if gpus else ranks)
    with tempfile.NamedTemporaryFile() as file:
        log, error = Path(file.name), None
        method = "spawn" if gpus else "fork"
        job = distributed.spawn(_run_on_rank, (names, log), ranks, join=False, start_method=method)
        try:
            while not job.join(1):
                if time.time() - log.stat().st_mtime > _PATIENCE:
                    for process in job.processes:
                        process.kill()
                    error = f"No progress in {_PATIENCE} seconds."
                    break
        except (ProcessException, RuntimeError) as failure:
            error = str(failure)
        details = [json.loads(line) for line in log.read_text().splitlines()]
    results = [Result(name, ranks, True, detail) for name, detail in zip(names, details)]
    if error or len(results) < len(names):
        failed = min(len(results), len(names) - 1)
        results[failed:] = [Result(names[failed], ranks, False, error or "The ranks ended early.")]
    return results


def run(checks: Sequence[Check], gpus: bool = False) -> Iterator[Result]:
    """One launch for each number of ranks, and another after each failure."""
    paddle.ops.scale  # noqa: B018  The op table loads on first use.
    for module in _SLOW_IMPORTS:
        importlib.import_module(module)
    for ranks in sorted({check.ranks for check in checks}):
        names = [check.name for check in checks if check.ranks == ranks]
        while names:
            results = _launch(names, ranks, gpus)
            yield from results
            del names[: len(results)]
