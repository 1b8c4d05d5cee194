"""The start of each rank: sets Paddle's variables from torch's, and runs the script with its log.

It runs as a plain script, without importing torch: `worker.py LOG_DIR DEVICES SCRIPT [ARGUMENTS]`.
"""

import os
import subprocess
import sys


def main() -> int:
    log_dir, devices, *script = sys.argv[1:]
    rank, local_rank = os.environ["RANK"], int(os.environ["LOCAL_RANK"])
    os.environ.update(
        PADDLE_TRAINER_ID=rank,
        PADDLE_TRAINERS_NUM=os.environ["WORLD_SIZE"],
        PADDLE_RANK_IN_NODE=str(local_rank),
        FLAGS_selected_gpus=devices.split(",")[local_rank],
    )
    if endpoints := os.environ.get("PADDLE_TRAINER_ENDPOINTS"):
        os.environ["PADDLE_CURRENT_ENDPOINT"] = endpoints.split(",")[int(rank)]
    if os.environ.get("PADDLE_COMPAT_WITH_COVERAGE"):
        script[:0] = ["-m", "coverage", "run", "--branch", "-p"]
    with open(os.path.join(log_dir, f"workerlog.{local_rank}"), "ab", buffering=0) as log:
        child = subprocess.Popen(
            [sys.executable, "-u", *script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert child.stdout is not None
        while chunk := os.read(child.stdout.fileno(), 65536):
            log.write(chunk)
            if local_rank == 0:  # As in Paddle, the first rank also writes to the terminal.
                sys.stdout.buffer.write(chunk)
                sys.stdout.buffer.flush()
    status = child.wait()
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(main())
