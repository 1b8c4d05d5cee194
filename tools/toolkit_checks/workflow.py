"""Takes a model through a toolkit's own commands, here and optionally on Paddle, and compares the figures."""

import re
import shutil
import subprocess
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .runtime import Runtime

STAGE_LIMIT = 1800


class WorkflowError(Exception):
    pass


class Job:
    """One side's run. `folder` starts empty, and is every command's working directory.

    A toolkit's `workflow` puts in `figures` the numbers that must be the same on both sides.
    """

    def __init__(self, runtime: Runtime, api: str, folder: Path) -> None:
        self.runtime, self.api, self.folder = runtime, api, folder
        self.repository, self.packages = runtime.repository, runtime.packages
        self.figures: dict[str, list[float]] = {}

    def run(self, stage: str, *arguments: object, **options: Any) -> str:
        """Run a script, or `-m` and a module, and return what it printed. `STAGE.log` keeps that."""
        log = self.folder / f"{stage}.log"
        with log.open("w") as file:
            streams = {"stdout": file, "stderr": subprocess.STDOUT}
            options = {"cwd": self.folder, "timeout": STAGE_LIMIT, **streams, **options}
            done = self.runtime.run(arguments, self.api, **options)
        text = log.read_text(errors="replace")
        self.require(not done.returncode, f"{stage} failed; {log} ends:\n{text[-2000:]}")
        print(f"  {stage}", flush=True)
        return text

    def run_repeatably(self, stage: str, *arguments: object) -> str:
        """As `run`, for a training script: without dropout, which no seed makes the same on both sides."""
        return self.run(stage, "-m", "toolkit_checks.repeatable", "run", *arguments)

    def save_weights(self, toolkit: str, architecture: str) -> Path:
        """Save the fixed weights of one of the toolkit's `architectures`, for training to start from."""
        file = self.folder / "start.pdparams"
        self.run(
            "weights",
            "-m",
            "toolkit_checks.repeatable",
            "weights",
            toolkit,
            self.repository,
            architecture,
            file,
        )
        return file

    def require_close(self, what: str, got: Any, want: Any, within: float = 1e-3) -> None:
        same = np.shape(got) == np.shape(want) and np.allclose(got, want, rtol=within, atol=within)
        self.require(same, f"{what}: {got}, not {want}")

    def require(self, condition: object, failure: str) -> None:
        if not condition:
            raise WorkflowError(failure)

    def read(self, name: str, pattern: str, text: str, compared: bool = True) -> list[float]:
        """The numbers that the pattern's one group finds in a log. They are a figure, if `compared`."""
        values = [float(found) for found in re.findall(pattern, text)]
        if compared:
            self.figures[name] = values
        self.require(values and np.isfinite(values).all(), f"the log gives {values} for {name}")
        return values


def run_job(toolkit: ModuleType, runtime: Runtime, folder: Path) -> dict[str, list[float]]:
    print(f"{toolkit.TITLE} on {'Paddle' if runtime.python else 'paddle_compat'}, in {folder}", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    job = Job(runtime, toolkit.WORKFLOW_API, folder)
    toolkit.workflow(job)
    return job.figures


def check_workflow(toolkit: ModuleType, folder: Path, ours: Runtime, paddle: Runtime | None) -> bool:
    try:
        got = run_job(toolkit, ours, folder / "ours")
        want = run_job(toolkit, paddle, folder / "paddle") if paddle else {}
    except (WorkflowError, subprocess.TimeoutExpired) as error:
        print(error)
        return False
    passed = True
    for name, values in got.items():
        print(f"{name}: {values}")
        if name in want:
            same = len(values) == len(want[name]) and np.allclose(values, want[name], rtol=1e-2, atol=1e-3)
            print(f"  {'matches' if same else 'DIFFERS from'} Paddle's {want[name]}")
            passed &= bool(same)
    return passed
