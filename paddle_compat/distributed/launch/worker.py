"""The start of each rank: sets Paddle's variables from torch's, and runs the script with its log.

It runs as a plain script, without importing torch: `worker.py LOG_DIR PROCESSES_JSON SCRIPT [ARGUMENTS]`.
It leads a process group, which holds the rank and all that the rank starts.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

#: A rank that is told to stop has this many seconds, for example to save.
STOP_SECONDS = 5
_TAIL_BYTES, _TAIL_LINES = 8192, 20


def _name_the_rank() -> None:
    rank, local_rank, world = (os.environ[name] for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE"))
    os.environ.update(
        PADDLE_TRAINER_ID=rank,
        PADDLE_GLOBAL_RANK=rank,
        PADDLE_TRAINERS_NUM=world,
        PADDLE_GLOBAL_SIZE=world,
        PADDLE_RANK_IN_NODE=local_rank,
        PADDLE_LOCAL_RANK=local_rank,
        PADDLE_LOCAL_SIZE=os.environ["LOCAL_WORLD_SIZE"],
        PADDLE_NNODES=os.environ["GROUP_WORLD_SIZE"],
        PADDLE_CURRENT_ENDPOINT=os.environ["PADDLE_TRAINER_ENDPOINTS"].split(",")[int(rank)],
    )


def _command(script: list[str]) -> list[str]:
    if not script[0].endswith(".py") and os.access(script[0], os.X_OK):
        return [os.path.abspath(script[0]), *script[1:]]
    coverage = (
        ["-m", "coverage", "run", "--branch", "-p"] if os.environ.get("PADDLE_COMPAT_WITH_COVERAGE") else []
    )
    return [sys.executable, "-u", *coverage, *script]


def _copy_output(source: int, path: str, tail: bytearray) -> None:
    """As in Paddle, the first rank also writes to the terminal. A full disk or a closed terminal stops no rank."""
    with open(path, "ab", buffering=0) as log:
        while chunk := os.read(source, 65536):
            tail[:] = (tail + chunk)[-_TAIL_BYTES:]
            with suppress(OSError):
                log.write(chunk)
            with suppress(OSError):
                while chunk and os.environ["LOCAL_RANK"] == "0":
                    chunk = chunk[os.write(1, chunk) :]


def _report(status: int, log: str, tail: bytearray) -> str:
    how = (
        f"was killed by {signal.Signals(-status).name}"
        if -status in set(signal.Signals)
        else f"exited with status {status}"
    )
    lines = tail.decode(errors="replace").splitlines()[-_TAIL_LINES:]
    who = "Server" if os.environ.get("TRAINING_ROLE") == "PSERVER" else "Rank"
    return "\n".join([f"{who} {os.environ['RANK']} failed first: it {how}. The end of {log}:", *lines])


def main() -> int:
    log_dir, processes, *script = sys.argv[1:]
    own = json.loads(processes)[int(os.environ["LOCAL_RANK"])]
    log, tail = os.path.join(log_dir, own.pop("log")), bytearray()
    if "TRAINING_ROLE" in own:  # The agent's ranks count the servers too, and only this machine's.
        own |= {"RANK": own["PADDLE_TRAINER_ID"], "WORLD_SIZE": own["PADDLE_TRAINERS_NUM"]}
    else:
        _name_the_rank()
    os.environ.update(own)
    launcher, error_file = os.getppid(), os.environ.pop("TORCHELASTIC_ERROR_FILE")
    stops: list[float] = []
    for number in (
        signal.SIGTERM,
        signal.SIGINT,
        signal.SIGHUP,
        signal.SIGQUIT,
    ):  # The whole group gets them.
        signal.signal(number, lambda *_: stops.append(time.monotonic()))
    child = subprocess.Popen(_command(script), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert child.stdout is not None
    copier = threading.Thread(target=_copy_output, args=(child.stdout.fileno(), log, tail), daemon=True)
    copier.start()
    while (status := child.poll()) is None:
        if not stops and os.getppid() != launcher:
            os.killpg(0, signal.SIGTERM)
        if stops and time.monotonic() > stops[0] + STOP_SECONDS:
            os.killpg(0, signal.SIGKILL)
        time.sleep(0.05)
    ended, was_stopped = time.time_ns(), bool(stops)
    copier.join(1)  # A process that the rank started may keep the pipe open.
    if was_stopped:
        os.killpg(0, signal.SIGKILL)
    if status:
        with open(f"{error_file}.part", "w") as file:
            json.dump(
                {"message": _report(status, log, tail), "timestamp": ended // 10**9, "ended": ended}, file
            )
        os.replace(file.name, error_file)
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(main())
