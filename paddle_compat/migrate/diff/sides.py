"""Starting the script on each side, in a process of its own."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..._core.alias import SWITCH
from ..._core.children import export_to_children
from ..._core.state import state
from ..._old_libraries import restore_here_and_in_children
from ..terminal import counted
from .comparison import Comparison, read_checks
from .watch.tape import INDEX, LIMIT

_RECORDER = Path(__file__).parent / "watch" / "record.py"
#: It imports this copy of the package, whatever the working folder holds.
_REPLAYER = (
    f"import sys; sys.path[0] = sys.argv[1]; from {__package__}.replay import main; main(*sys.argv[2:])"
)
#: It prints the version only of a `paddle` that has its compiled core.
_PROBE = """
import sys
del sys.path[0]
import paddle
cores = [name for name in sys.modules if name.startswith("paddle.") and name.endswith(("libpaddle", "avx"))]
print("\\nreal-paddle " + paddle.__version__ if cores else "")
"""
#: The same order of sets on both sides, and float32 that isn't TF32 on a GPU.
_SETTINGS = {"PYTHONHASHSEED": "0", "NVIDIA_TF32_OVERRIDE": "0"}
_LOG_LINES = 20


class CannotCompare(Exception):
    pass


def interpreter(text: str) -> list[str]:
    """A Python, an environment's folder, or a command that starts Python."""
    path = Path(text).expanduser()
    if not path.is_dir():
        try:
            return [str(path)] if path.exists() else shlex.split(text) or [text]
        except ValueError as error:
            raise CannotCompare(f"--against {text!r} is neither a file nor a command: {error}.") from None
    for name in ("bin/python", "Scripts/python.exe", "python.exe", "python"):
        if (path / name).is_file():
            return [str(path / name)]
    raise CannotCompare(f"the folder {text} holds no Python.")


def real_version(python: Sequence[str]) -> str:
    """Without this check, a comparison of ourselves with ourselves would pass."""
    try:
        done = _start([*python, "-c", _PROBE], {SWITCH: "0"})
    except OSError as error:
        raise CannotCompare(f"{shlex.join(python)} can't be started: {error.strerror}.") from None
    for line in done.stdout.splitlines():
        if line.startswith("real-paddle "):
            return line.split()[1]
    said = done.stdout.strip().rpartition("\n")[2]
    raise CannotCompare(
        f"{shlex.join(python)} doesn't import a real Paddle{f' ({said})' if said else ''}. "
        "Give --against the Python of an environment that has paddlepaddle."
    )


def _start(command: Sequence[str], settings: dict[str, str]) -> subprocess.CompletedProcess[str]:
    """Output goes through a file, since a worker that outlives the script would keep a pipe open."""
    with tempfile.TemporaryFile() as log:
        environment = _SETTINGS | os.environ | settings | {"PYTHONSAFEPATH": ""}
        status = subprocess.call(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        log.seek(max(log.seek(0, os.SEEK_END) - (1 << 16), 0))
        return subprocess.CompletedProcess(command, status, log.read().decode(errors="replace"))


def _result(command: Sequence[Any], settings: dict[str, str], file: Path) -> dict[str, Any]:
    done = _start(list(map(str, command)), settings)
    tail = "\n".join(done.stdout.splitlines()[-_LOG_LINES:])
    if not file.exists():
        error = f"{tail}\nThe process ended with status {done.returncode}.".strip()
        return {"error": error, "checks": [], "calls": [], "losses": []}
    result = json.loads(file.read_text(encoding="utf-8"))
    if result["error"].startswith("The script exited"):
        result["error"] = f"{tail}\n{result['error']}".strip()
    return result


def compare(
    script: Sequence[str], python: Sequence[str], steps: int, last_step: int, tolerance: float
) -> Comparison:
    """Runs the script up to three times: on Paddle, here in step with Paddle's record, and here by itself."""
    with tempfile.TemporaryDirectory(prefix="paddle-compat-diff-") as folder:
        _progress("on Paddle")
        theirs = _result(
            [*python, _RECORDER, folder, steps, last_step, *script], {SWITCH: "0"}, Path(folder, INDEX)
        )
        if theirs["error"]:
            raise CannotCompare(f"the script fails on the real Paddle:\n{theirs['error']}")
        export_to_children()
        restore_here_and_in_children(state.level.name)

        def run_here(detailed: int, last: int, name: str) -> dict[str, Any]:
            command = [
                sys.executable,
                "-c",
                _REPLAYER,
                Path(__file__).parents[3],
                folder,
                detailed,
                last,
                Path(folder, name),
            ]
            return _result([*command, *script], {SWITCH: "1"}, Path(folder, name))

        _progress("here, layer by layer")
        ours = alone = run_here(steps, min(steps, last_step), "compared.json")
        if theirs["losses"] and not ours["error"]:
            _progress(f"here by itself, for the loss in {counted(len(theirs['losses']), 'step')}")
            alone = run_here(0, last_step, "alone.json")
    checks = read_checks(theirs, ours, tolerance)
    if not checks and not ours["error"]:
        raise CannotCompare(
            "the script called no layer and ran no program in its own process, so there is nothing to compare. "
            "For a static program on Paddle 3, set FLAGS_enable_pir_api=0."
        )
    notes = []
    if theirs["is_full"]:
        notes.append(
            f"The script was stopped when its record reached {LIMIT >> 30} GiB. Use a smaller batch."
        )
    elif theirs["was_stopped"]:
        notes.append(f"The script was stopped after {counted(last_step, 'step')}. --stop-after changes that.")
    losses = theirs["losses"], [] if alone is ours else alone["losses"]
    return Comparison(
        shlex.join(script),
        theirs["version"],
        state.level.name,
        tolerance,
        checks,
        *losses,
        alone["error"],
        notes,
    )


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"Running {text} ...", file=sys.stderr, flush=True)
