"""Run a legacy test suite under pytest, one process a file."""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from .._core.children import export_to_children
from .._core.choice import choice
from .._core.level import VARIABLE
from .own_level import own_level

#: Read by `pytest_plugin`, in each file's process.
FILE, STATIC = "PADDLE_COMPAT_TEST_FILE", "PADDLE_COMPAT_TEST_STATIC"
_NO_TESTS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--static", action="store_true", help="start each file in static mode")
    parser.add_argument(
        "paths",
        nargs=argparse.REMAINDER,
        help="files, or folders of test_*.py; then, after --, options for pytest",
    )


def main(args: argparse.Namespace) -> int:
    end = next((i for i, word in enumerate(args.paths) if word.startswith("-")), len(args.paths))
    options = [word for word in args.paths[end:] if word != "--"]
    if importlib.util.find_spec("pytest") is None:
        args.parser.error("this needs pytest: pip install pytest")
    files: list[Path] = []
    for path in map(Path, args.paths[:end]):
        if not path.exists():
            args.parser.error(f"there is no file or folder {str(path)!r}")
        files += sorted(path.rglob("test_*.py")) if path.is_dir() else [path]
    if not files:
        args.parser.error("give test files, or folders that hold test_*.py files")
    export_to_children()
    os.environ.setdefault("PADDLE_COMPAT_OFFLINE", "1")
    totals: Counter[str] = Counter()
    for file in files:
        print(f"== {file}", flush=True)
        totals += _run_file(file.resolve(), args.static, options)
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return 1 if totals["failed"] or not totals else 0


def _run_file(file: Path, static: bool, options: list[str]) -> Counter[str]:
    with tempfile.TemporaryDirectory() as scratch:
        report, settings = Path(scratch, "report.xml"), Path(scratch, "pytest.ini")
        settings.write_text("[pytest]\n")
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "--disable-warnings",
            "--import-mode=importlib",
        ]
        command += ["-p", f"{__package__}.pytest_plugin", "-p", "no:cacheprovider", "-c", str(settings)]
        command += [f"--rootdir={file.parent}", f"--confcutdir={file.parent}", f"--junitxml={report}"]
        environment = os.environ | {FILE: str(file), STATIC: "1" if static else ""}
        if choice.level is None:
            environment[VARIABLE] = own_level([str(file)]) or ""
        status = subprocess.run([*command, str(file), *options], env=environment).returncode
        counts = _outcomes(report) if report.exists() else Counter()
    if status not in (0, _NO_TESTS) and not counts["failed"]:
        print(f"{file.name} ended with status {status}", flush=True)
        counts["failed"] += 1
    return counts


def _outcomes(report: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iterfind(".//testcase[@name]"):  # An interrupted one has none.
        tags = {child.tag for child in case}
        counts["failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"] += 1
    return counts
