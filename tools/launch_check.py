"""Launches a short two-rank job again and again, by each way in turn, and counts the launches that fail.

python tools/launch_check.py [--launches N] [--gpus]

Run it on a busy machine: a race at a rank's start or end shows only there.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

_JOB = str(Path(__file__).with_name("launch_job.py"))
_RUN = ("-m", "paddle_compat", "run")
_WAYS = {
    "launcher": (*_RUN, "-m", "paddle.distributed.launch", "--nproc_per_node=2", _JOB),
    "torchrun": ("-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d")
    + ("--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", *_RUN, _JOB),
    "spawn": (*_RUN, _JOB, "spawn"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--launches", type=int, default=200, help="in all (default: 200)")
    parser.add_argument("--gpus", action="store_true", help="a GPU for each rank and NCCL, in place of gloo")
    args = parser.parse_args()
    env = {**os.environ, "PADDLE_COMPAT_VIRTUAL_GPUS": "0" if args.gpus else "2"}
    tried, passed = Counter[str](), Counter[str]()
    for i in range(args.launches):
        way = list(_WAYS)[i % len(_WAYS)]
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, *_WAYS[way]]
            ended = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        tried[way] += 1
        passed[way] += ended.returncode == 0
        print(f"{i + 1} {way}: status {ended.returncode}, load {os.getloadavg()[0]:.1f}", flush=True)
        if ended.returncode:
            print(ended.stdout, ended.stderr, sep="\n", flush=True)
    for way in tried:
        print(f"{way}: {passed[way]} of {tried[way]} launches exited with 0")
    return int(passed != tried)


if __name__ == "__main__":
    sys.exit(main())
