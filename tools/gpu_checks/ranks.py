"""The comparisons of `rank_check.py`, and a job by each launcher, with a GPU for each rank."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import torch

from .machine import Machine, Skipped

_COMMAND = (sys.executable, str(Path(__file__).parents[1] / "rank_check.py"))
_LAUNCHES = (sys.executable, str(Path(__file__).parents[1] / "launch_check.py"))


def over_nccl(machine: Machine) -> Iterator[str]:
    """The dry run makes one comparison, over gloo."""
    count = 2 if machine.dry_run else torch.cuda.device_count()
    if count < 2:
        raise Skipped("it needs two GPUs")
    if not machine.dry_run:
        launches = subprocess.run([*_LAUNCHES, "--launches=3", "--gpus"], capture_output=True, text=True)
        yield from launches.stdout.splitlines()
        assert launches.returncode == 0, "A launched rank failed, or torch did not get its GPU."
    options = ["data_parallel.training"] if machine.dry_run else ["--gpus"]
    for ranks in 2, 4:
        if count < ranks:
            yield f"Not run: the comparisons on {ranks} ranks need {ranks} GPUs."
            continue
        command = [*_COMMAND, f"--ranks={ranks}", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            yield from (line.rstrip() for line in process.stdout or ())
        assert process.returncode == 0, f"A comparison on {ranks} ranks failed."
