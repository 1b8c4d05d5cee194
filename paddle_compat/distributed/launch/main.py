"""The launcher's command line, and its call to torch's agent."""

import argparse
import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

from ..._core.children import export_to_children
from ..._core.place import as_place, gpu_count


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="paddle.distributed.launch", description="Start a job's ranks.")
    parser.add_argument(
        "--gpus", "--devices", "--selected_gpus", help="GPU ids with commas: one rank for each"
    )
    parser.add_argument("--nproc_per_node", type=int, help="the number of ranks (default: one a GPU, or 1)")
    parser.add_argument("--log_dir", default="log", help="the folder for workerlog.N")
    parser.add_argument("training_script")
    parser.add_argument("training_script_args", nargs=argparse.REMAINDER)
    return parser


def _devices(args: argparse.Namespace) -> list[str]:
    """A GPU id, or an empty string, for each rank."""
    if args.gpus:
        return [str(as_place(f"gpu:{word.strip()}").index) for word in args.gpus.split(",")]
    count = args.nproc_per_node or gpu_count() or 1
    return [str(i % gpu_count()) if gpu_count() else "" for i in range(count)]


def _free_endpoints(count: int) -> list[str]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]


def launch() -> None:
    """Run the script in `sys.argv` once for each rank, and exit with an error if any rank fails."""
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    parser = _parser()
    args = parser.parse_args()
    try:
        devices = _devices(args)
    except ValueError as error:
        parser.error(f"--gpus {args.gpus}: {error}")
    if not os.path.exists(args.training_script):
        parser.error(f"there is no file {args.training_script!r}")
    export_to_children()
    os.makedirs(args.log_dir, exist_ok=True)
    master, *endpoints = _free_endpoints(len(devices) + 1)
    os.environ["PADDLE_TRAINER_ENDPOINTS"] = ",".join(endpoints)
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // len(devices), 1)))
    config = LaunchConfig(
        min_nodes=1,
        max_nodes=1,
        nproc_per_node=len(devices),
        run_id="paddle",
        rdzv_backend="static",
        rdzv_endpoint=master,
        rdzv_configs={"rank": 0},
        max_restarts=0,
        local_addr="127.0.0.1",
    )
    worker = str(Path(__file__).with_name("worker.py"))
    command = [worker, args.log_dir, ",".join(devices), args.training_script, *args.training_script_args]
    try:
        elastic_launch(config, sys.executable)(*command)
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        log = Path(args.log_dir, f"workerlog.{failure.local_rank}")
        tail = (
            "".join(log.read_text(errors="replace").splitlines(keepends=True)[-20:]) if log.exists() else ""
        )
        sys.exit(f"Rank {rank} failed first, with status {failure.exitcode}. The end of {log}:\n{tail}")
