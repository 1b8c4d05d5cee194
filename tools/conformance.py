"""Runs a Paddle checkout's own tests on paddle_compat, and reports what passes and why the rest fails.

    python tools/conformance.py CHECKOUT --api 2.5 (--list FILE | PATH ...) [--write TITLE]

A list has a `file::Class::test` or a whole `file` a line, and a PATH is a file or a folder. Both are relative
to CHECKOUT. A listed case that is skipped counts as failing. Each file runs in a fork of its own.
"""

import argparse
import json
import os
import platform
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pytest
import torch

from paddle_compat._core.children import export_to_children
from paddle_compat._core.level import LEVELS
from paddle_compat._core.names.hiding import choose_level
from paddle_compat._core.place import set_virtual_gpus
from paddle_compat.migrate import pytest_plugin, suite
from paddle_compat.testing import install

PAGE = Path(__file__).resolve().parents[1] / "docs" / "conformance.md"
PASSED, SKIPPED, LOST = "passed", "skipped", "crashed, or ran out of time"
#: A file belongs to the first area whose pattern its path matches.
AREAS = {
    "Dygraph to static": "dygraph_to_static|jit|traced_layer|translated_layer",
    "Distributed": "fleet|test_dist_|collective|distributed|parallel|pipeline",
    "Distributions": "distribution",
    "Sequences, LoD and RNNs": "sequence|lod|rnn|lstm|gru|crf|ctc|beam_search|edit_distance",
    "Optimizers and AMP": "optimizer|adam|sgd|momentum|ada(grad|delta)|rmsprop|lamb_|lr_sch|learning_rate|regulari"
    "|grad(ient)?_clip|bfgs|[/_]amp[/_]|ftrl",
    "Data, models and vision": "loader|reader|dataset|sampler|transforms|vision|test_model|callback|metric|feeder",
    "Saving and loading": "save|load|inference",
    "Convolution, pooling and detection": "conv[0-9_]|pool|interp|_norm_op|roi|box|nms|yolo|anchor|proposal|detect"
    "|grid|pixel|fold",
    "Layers and losses": "loss|entropy|softmax|activation|embedding|lookup|dropout|layer|initializer|transformer|_nn_",
    "Linear algebra and signals": "matmul|linalg|matrix|cholesky|svd|eig|_qr_|_lu_|solve|einsum|fft|signal|stft|invers",
    "Programs and control flow": "program|executor|feed|fetch|while|cond\\b|switch|_case|variable|scope|desc|backward",
    "Dygraph and autograd": "imperative|autograd|hook|grad|var_base|inplace",
    "Tensor functions": "",
}
#: The result of each case: PASSED, SKIPPED, or why it failed. `file::` stands for a file that didn't load.
Results = dict[str, str]


class Recorder:
    """A pytest plugin that logs as it goes, so that a file that crashes keeps what it had passed."""

    def __init__(self, file: str, log: Path) -> None:
        self.file, self.log = file, log
        self.failed: set[str] = set()

    def write(self, node: str, result: str) -> None:
        with self.log.open("a") as log:
            log.write(json.dumps([f"{self.file}::{node.partition('::')[2]}", result]) + "\n")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.write("", _why(report))

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            self.write(item.nodeid, LOST)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.nodeid not in self.failed and (report.when == "call" or not report.passed):
            self.write(report.nodeid, _why(report) if report.failed else report.outcome)
        if report.failed:
            self.failed.add(report.nodeid)


def _why(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = crash.message.split("\n") if crash else report.longreprtext.splitlines()[-1:]
    return " ".join(" ".join(lines[:2]).removeprefix("E ").split())[:200]


def _run_in_fork(path: Path, recorder: Recorder, scratch: str) -> int:
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        os.chdir(scratch)
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        os.environ.update({suite.FILE: str(path), "PADDLE_COMPAT_OFFLINE": "1"})
        options = ["-c", os.devnull, "--tb=line", "-p", "no:cacheprovider", "--import-mode=importlib"]
        pytest.main([str(path), f"--rootdir={path.parent}", *options], [pytest_plugin, recorder])
    finally:
        os._exit(0)


def run_files(checkout: Path, files: Sequence[str], log: Path, jobs: int, seconds: float) -> None:
    waiting = list(reversed(files))
    running: dict[int, tuple[float, str]] = {}
    while waiting or running:
        while waiting and len(running) < jobs:
            file, scratch = waiting.pop(), tempfile.mkdtemp()
            running[_run_in_fork(checkout / file, Recorder(file, log), scratch)] = time.monotonic(), scratch
        time.sleep(0.02)
        for pid, (start, scratch) in list(running.items()):
            ended = os.waitpid(pid, os.WNOHANG)[0]
            if ended or time.monotonic() - start > seconds:
                try:
                    os.killpg(pid, signal.SIGKILL)  # With any workers that it left behind.
                except ProcessLookupError:
                    pass
                if not ended:
                    os.waitpid(pid, 0)
                shutil.rmtree(scratch, ignore_errors=True)
                del running[pid]


def select(wanted: Iterable[str], logged: Results) -> Results:
    """The results of the wanted cases. A whole file stands for its cases that weren't skipped."""
    by_file: dict[str, Results] = {}
    for case, result in logged.items():
        by_file.setdefault(case.partition("::")[0], {})[case] = result
    results = {}
    for line in wanted:
        file, _, case = line.partition("::")
        if case:
            results[line] = logged.get(line) or logged.get(f"{file}::") or LOST
        else:
            results |= {case: result for case, result in by_file.get(file, {}).items() if result != SKIPPED}
    return results


def cause(result: str) -> str:
    """A failure without its figures, so that like ones group."""
    return re.sub(r"(?<![\w.])-?\d[\d.e+-]*", "N", re.split(r" Nearest:| \(/", result)[0])[:120]


def figure(results: Sequence[str]) -> str:
    passed = results.count(PASSED)
    return f"{passed:,} of {len(results):,} ({100 * passed / max(len(results), 1):.1f}%)"


def table_by_area(results: Results) -> str:
    areas: dict[str, list[str]] = {area: [] for area in AREAS}
    for case, result in results.items():
        file = case.partition("::")[0]
        areas[next(area for area, pattern in AREAS.items() if re.search(pattern, file))].append(result)
    rows = [f"| {area} | {figure(found)} |" for area, found in sorted(areas.items()) if found]
    return "\n".join(
        ["| Area | Cases that pass |", "|---|---|", *rows, f"| **All** | **{figure([*results.values()])}** |"]
    )


def write_section(page: Path, title: str, body: str) -> None:
    """Replace the page's section of that title, or add it at the end."""
    text, section = page.read_text(), f"### {title}\n\n{body}\n\n"
    text, found = re.subn(
        rf"^### {re.escape(title)}\n.*?(?=^#|\Z)", lambda _: section, text, flags=re.M | re.S
    )
    page.write_text((text if found else f"{text.rstrip()}\n\n{section}").rstrip() + "\n")


def _parse(argv: Sequence[str] | None) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=lambda text: Path(text).resolve())
    parser.add_argument("paths", nargs="*")
    parser.add_argument("--list", type=Path, help="a file of cases")
    parser.add_argument("--api", choices=LEVELS, required=True)
    parser.add_argument("--match", default="", help="only the cases or files that match this pattern")
    parser.add_argument("--virtual-gpus", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=float, default=240, help="the limit for one file")
    parser.add_argument("--log", type=Path, help="keep each case's result here, a JSON line each")
    parser.add_argument("--resume", action="store_true", help="don't run the files that the log already has")
    parser.add_argument("--write", metavar="TITLE", help="put the figures on the page, under this heading")
    parser.add_argument("--page", type=Path, default=PAGE)
    args = parser.parse_intermixed_args(argv)
    wanted = args.list.read_text().splitlines() if args.list else []
    for path in (args.checkout / path for path in args.paths):
        files = sorted(path.rglob("test_*.py")) if path.is_dir() else [path]
        wanted += [str(file.relative_to(args.checkout)) for file in files]
    wanted = [line for line in wanted if line and re.search(args.match, line)]
    if not wanted:
        parser.error("no tests were chosen")
    if absent := [line for line in wanted if not (args.checkout / line.partition("::")[0]).is_file()]:
        parser.error(f"the checkout has no {absent[0]}")
    return args, wanted


def _read(log: Path) -> Results:
    return dict(map(json.loads, log.read_text().splitlines()))


def main(argv: Sequence[str] | None = None) -> int:
    args, wanted = _parse(argv)
    choose_level(args.api)
    set_virtual_gpus(args.virtual_gpus)
    export_to_children()
    install()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        log = (args.log or Path(folder, "log")).resolve()
        log.open("a" if args.resume else "w").close()
        done = {case.partition("::")[0] for case in _read(log)}
        files = [
            file for file in dict.fromkeys(line.partition("::")[0] for line in wanted) if file not in done
        ]
        run_files(args.checkout, files, log, args.jobs, args.seconds)
        results = select(wanted, _read(log))
    for why, count in Counter(cause(r) for r in results.values() if r != PASSED).most_common(40):
        print(f"{count:6}  {why}")
    print(table := table_by_area(results))
    if args.write:
        gpus = f", {args.virtual_gpus} virtual GPUs" if args.virtual_gpus else ""
        setting = f"Level {args.api}{gpus}, torch {torch.__version__}, {platform.machine()}"
        write_section(args.page, args.write, f"{setting}, {args.seconds:g} s a file.\n\n{table}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
