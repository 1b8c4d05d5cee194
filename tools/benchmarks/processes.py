"""Starting the sides of a benchmark, and talking to them."""

import json
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

_THREAD_SWITCHES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "FLAGS_paddle_num_threads")


class SideError(RuntimeError):
    pass


def environment(kind: str, threads: int) -> dict[str, str]:
    """No switch of ours is inherited, so that a real Paddle stays real."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PADDLE_COMPAT_")}
    switches = _THREAD_SWITCHES if kind == "paddle" else _THREAD_SWITCHES[:-1]
    return kept | dict.fromkeys(switches, str(threads)) | {"PYTHONPATH": "", "CUDA_VISIBLE_DEVICES": ""}


class Side:
    """A process that runs `side.py`. `kind` is "ours", "paddle" or "torch"."""

    def __init__(self, kind: str, name: str, python: str, env: dict[str, str]) -> None:
        self.kind, self.name, self._python, self._env = kind, name, python, env
        self._start()

    def _start(self) -> None:
        self._log = tempfile.TemporaryFile("w+", errors="replace")
        self._process: Any = subprocess.Popen(
            [self._python, "-m", "benchmarks.side", self.kind],
            cwd=Path(__file__).resolve().parent.parent,
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            bufsize=1,
        )
        self._send("identify")
        self._version = ""

    @property
    def version(self) -> str:
        """It waits for the imports, which the sides do at the same time."""
        self._version = self._version or self._receive()
        return self._version

    def _send(self, *request: Any) -> None:
        with suppress(BrokenPipeError):  # `_receive` says why.
            self._process.stdin.write(json.dumps(request) + "\n")

    def _receive(self) -> Any:
        line = self._process.stdout.readline()
        if not line:
            self._log.seek(0)
            raise SideError(
                f"{self.name} ended with status {self._process.wait()}:\n{self._log.read()[-1500:]}"
            )
        reply = json.loads(line)
        if "error" in reply:
            raise SideError(f"{self.name} failed:\n{reply['error'][-1500:]}")
        return reply["value"]

    def ask(self, *request: Any) -> Any:
        assert self.version
        self._send(*request)
        return self._receive()

    def restart(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        try:
            self._process.wait(20)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._process.stdout.close()
        self._log.close()
