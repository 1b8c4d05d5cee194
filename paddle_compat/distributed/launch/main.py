"""The launcher's command line, and its call to torch's agent."""

import argparse
import os
import socket
import sys
from pathlib import Path
from typing import Any

from ..._core.children import export_to_children
from ..spawning import free_endpoints, rank_devices


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="paddle.distributed.launch", description="Start a job's ranks.")
    add = parser.add_argument
    add("--gpus", "--devices", "--selected_gpus", help="GPU ids with commas: one rank for each")
    add("--nproc_per_node", type=int, help="the number of ranks on this machine (default: one a GPU, or 1)")
    add("--log_dir", default="log", help="the folder for workerlog.N")
    add("--nnodes", type=int, default=1, help="the number of machines")
    add("--master", help="HOST:PORT on one machine of the job, the same for all")
    add("--rank", type=int, default=-1, help="this machine's index, 0 at --master (default: any)")
    add(
        "--ips",
        "--cluster_node_ips",
        help="all machines' addresses with commas, in place of --nnodes and --master",
    )
    add("--host", "--node_ip", help="this machine's address")
    add("--start_port", "--started_port", type=int, default=6070, help="the port at the first of --ips")
    add("--max_restart", type=int, default=0, help="how many times to start all ranks again after a failure")
    add("--job_id", default="default", help="the job's name, the same on all machines")
    add("--run_mode", choices=["collective"], default="collective")
    add("training_script")
    add("training_script_args", nargs=argparse.REMAINDER)
    return parser


def _can_listen(host: str, port: int = 0) -> bool:
    try:
        socket.create_server((host, port)).close()
    except OSError:
        return False
    return True


def _apply_ips(args: argparse.Namespace) -> None:
    ips = [word.strip() for word in args.ips.split(",")]
    if args.rank < 0:
        own = [i for i, ip in enumerate(ips) if (ip == args.host if args.host else _can_listen(ip))]
        if len(own) != 1:
            raise ValueError(f"--ips {args.ips}: {len(own)} of these are this machine. Give --host or --rank")
        args.rank = own[0]
    args.nnodes, args.master = len(ips), args.master or f"{ips[0]}:{args.start_port}"


def _rendezvous(args: argparse.Namespace, count: int) -> dict[str, Any]:
    """How the machines' agents find each other."""
    if args.ips:
        _apply_ips(args)
    if args.nnodes < 1 or args.rank >= args.nnodes:
        raise ValueError(f"--rank {args.rank} does not fit --nnodes {args.nnodes}")
    if args.nnodes == 1:
        master, *endpoints = free_endpoints(count + 1)
        args.master, args.rank = args.master or master, 0
        os.environ["PADDLE_TRAINER_ENDPOINTS"] = ",".join(endpoints)
    else:
        os.environ.pop("PADDLE_TRAINER_ENDPOINTS", None)
    host, _, port = (args.master or "").rpartition(":")
    if not host or not port.isdigit() or int(port) > 65535:
        raise ValueError("--master must be HOST:PORT, and --nnodes above 1 needs it")
    if args.rank == 0 and not _can_listen(host, int(port)):
        raise ValueError(f"--master {args.master}: the port is in use, or the host is not this machine")
    own = args.host or (host if host in ("127.0.0.1", "localhost") else None)
    if args.rank >= 0:
        return {"rdzv_backend": "static", "rdzv_configs": {"rank": args.rank}, "local_addr": own}
    os.environ["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"  # So that each restart has a new store.
    return {"rdzv_backend": "c10d", "local_addr": own}


def launch() -> None:
    """Run the script in `sys.argv` once for each rank, and exit with an error if any rank fails."""
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    parser = _parser()
    args = parser.parse_args()
    try:
        devices = rank_devices(args.gpus, args.nproc_per_node)
    except ValueError as error:
        parser.error(f"--gpus {args.gpus}: {error}")
    if not os.path.exists(args.training_script):
        parser.error(f"there is no file {args.training_script!r}")
    try:
        rendezvous = _rendezvous(args, len(devices))
    except ValueError as error:
        parser.error(str(error))
    export_to_children()
    os.makedirs(args.log_dir, exist_ok=True)
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // len(devices), 1)))
    config = LaunchConfig(
        min_nodes=args.nnodes,
        max_nodes=args.nnodes,
        nproc_per_node=len(devices),
        run_id=args.job_id,
        rdzv_endpoint=args.master,
        max_restarts=args.max_restart,
        **rendezvous,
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
