"""Runs a toolkit's architectures on both sides, and keeps each result on disk."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote

from .runtime import Runtime
from .verdict import Verdict, judge

NAMES = "names.json"
FLOAT64 = "-float64"


def selected(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns or "*")]


def result_path(folder: Path, name: str) -> Path:
    return folder / f"{quote(name, safe='')}.json"


class Sweep:
    """A model's result is `paddle/NAME.json` or `ours/NAME.json`, beside a `.log` of what it printed.

    A model whose gradients alone are off runs again in float64, into `paddle-float64` and `ours-float64`.
    In float32 a ReLU or a max pool can round the other way, which moves every gradient before it.
    """

    def __init__(self, toolkit: str, cache: Path, api: str = "2.6") -> None:
        self.toolkit, self.cache, self.api = toolkit, cache, api

    def names(self, patterns: Sequence[str] = ()) -> list[str]:
        path = self.cache / NAMES
        return selected(json.loads(path.read_text()), patterns) if path.exists() else []

    def result(self, side: str, name: str) -> dict | None:
        path = result_path(self.cache / side, name)
        return json.loads(path.read_text()) if path.exists() else None

    def verdict(self, name: str, suffix: str = "") -> Verdict:
        return judge(self.result(f"ours{suffix}", name), self.result(f"paddle{suffix}", name))

    def verdicts(self, patterns: Sequence[str] = ()) -> dict[str, Verdict]:
        verdicts = {name: self.verdict(name) for name in self.names(patterns)}
        for name, first in verdicts.items():
            if first.only_gradients:
                second = self.verdict(name, FLOAT64)
                stage = "matches" if second.stage == "matches" else first.stage
                detail = f"{first.detail}. In float64: {second.stage}. {second.detail}"
                verdicts[name] = first._replace(stage=stage, detail=detail)
        return verdicts

    def forget(self, patterns: Sequence[str], again: str) -> None:
        for name, verdict in self.verdicts(patterns).items():
            if again != "failed" or verdict.stage != "matches":
                for side in ("ours", "paddle") if again == "both" else ("ours",):
                    for folder in (side, side + FLOAT64):
                        result_path(self.cache / folder, name).unlink(missing_ok=True)

    def run_side(self, side: str, runtime: Runtime, patterns: Sequence[str], limit: int) -> None:
        results = self.cache / side
        results.mkdir(parents=True, exist_ok=True)
        worker = ["-m", "toolkit_checks.worker", self.toolkit, runtime.repository, results, limit]
        with tempfile.TemporaryDirectory() as scratch:
            if runtime.run([*worker, *patterns], self.api, cwd=scratch).returncode:
                raise SystemExit(f"the toolkit's architectures could not be listed on the side '{side}'")

    def run(
        self, paddle: Runtime, ours: Runtime, patterns: Sequence[str], limit: int, again: str | None
    ) -> None:
        if again:
            self.forget(patterns, again)
        names = self.names(patterns)
        if not names or not all(result_path(self.cache / "paddle", name).exists() for name in names):
            self.run_side("paddle", paddle, patterns, limit)
        waiting = [name for name, verdict in self.verdicts(patterns).items() if verdict.stage == "not run"]
        if waiting:
            self.run_side("ours", ours, waiting, limit)
        doubtful = [name for name, verdict in self.verdicts(patterns).items() if verdict.only_gradients]
        for side, runtime in ((f"paddle{FLOAT64}", paddle), (f"ours{FLOAT64}", ours)):
            if waiting := [name for name in doubtful if not self.result(side, name)]:
                self.run_side(side, runtime, waiting, limit)
