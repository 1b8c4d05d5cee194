"""The launcher's command line, and its call to torch's agent."""

import argparse
import logging
import os
import socket
import sys
import tempfile
import threading
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from torch.distributed import DistError, TCPStore
from torch.distributed.elastic.agent.server.api import WorkerSpec
from torch.distributed.elastic.multiprocessing import SignalException
from torch.distributed.elastic.rendezvous import RendezvousError, RendezvousParameters
from torch.distributed.elastic.rendezvous.registry import get_rendezvous_handler

from ..._core.children import export_to_children
from ..spawning import free_endpoints, rank_devices
from .agent import Agent

_SERVER_FLAGS = """servers workers trainers heter_workers server_num worker_num trainer_num heter_worker_num
    heter_devices coordinators coordinator_num""".split()
#: How long a launcher waits for the other machines.
_JOIN_SECONDS = 900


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
    add(
        "--log_level",
        type=str.upper,
        choices=["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"],
        default="CRITICAL",
        help="of the agent",
    )
    add("--run_mode", default="collective", help="only collective")
    for flag in _SERVER_FLAGS:
        add(f"--{flag}", help=argparse.SUPPRESS)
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


def _is_a_launcher(host: str, port: int) -> bool:
    """Whether what listens there answers as a rendezvous store does."""
    stores = []

    def ask() -> None:
        with suppress(DistError):
            stores.append(TCPStore(host, port, timeout=timedelta(seconds=8), wait_for_workers=False))

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(10)
    return bool(stores)


def _master(args: argparse.Namespace) -> tuple[str, int]:
    """Where the machines' agents find each other."""
    if args.ips:
        _apply_ips(args)
    if args.nnodes < 1 or args.rank >= args.nnodes:
        raise ValueError(f"--rank {args.rank} does not fit --nnodes {args.nnodes}")
    if args.nnodes == 1:
        args.master, args.rank = args.master or free_endpoints(1)[0], 0
    host, _, port = (args.master or "").removeprefix("http://").rpartition(":")
    if not host or "/" in host or not port.isdigit() or int(port) > 65535:
        raise ValueError("--master must be HOST:PORT, and --nnodes above 1 needs it")
    if args.rank == 0 and not _can_listen(host):
        raise ValueError(f"--master {args.master}: the host must be this machine, whose --rank is 0")
    if args.rank <= 0 and _can_listen(host) and not _can_listen(host, int(port)):
        if args.rank == 0 or not _is_a_launcher(host, int(port)):
            raise ValueError(f"--master {args.master}: the port is in use")
    return host, int(port)


def _address_towards(host: str, port: int) -> str:
    """This machine's address on the route to a host. Nothing is sent."""
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((host, port))
            return probe.getsockname()[0]
    except OSError as error:
        raise ValueError(f"--master {host}:{port}: {error}") from None


def _checked(args: argparse.Namespace) -> list[str]:
    """Each rank's device."""
    given = [f"--{flag}" for flag in _SERVER_FLAGS if getattr(args, flag)]
    if given := given + [f"--run_mode {args.run_mode}"] * (args.run_mode != "collective"):
        raise ValueError(f"{given[0]}: only collective jobs are supported, and not parameter-server mode")
    if args.max_restart < 0 or (args.nproc_per_node is not None and args.nproc_per_node < 1):
        raise ValueError("--nproc_per_node must be 1 or more, and --max_restart 0 or more")
    try:
        devices = rank_devices(args.gpus, args.nproc_per_node)
    except ValueError as error:
        raise ValueError(f"--gpus {args.gpus}: {error}") from None
    if not os.path.exists(args.training_script):
        raise ValueError(f"there is no file {args.training_script!r}")
    return devices


def _spec(args: argparse.Namespace, devices: list[str], host: str, port: int) -> WorkerSpec:
    is_ordered = args.rank >= 0
    if not is_ordered:
        os.environ["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"  # So that each restart has a new store.
    options = {"rank": args.rank, "timeout": _JOIN_SECONDS} if is_ordered else {"read_timeout": _JOIN_SECONDS}
    backend = "static" if is_ordered else "c10d"
    meeting = RendezvousParameters(
        backend, f"{host}:{port}", args.job_id, args.nnodes, args.nnodes, args.host, **options
    )
    worker = str(Path(__file__).with_name("worker.py"))
    return WorkerSpec(
        role="trainer",
        local_world_size=len(devices),
        rdzv_handler=get_rendezvous_handler(meeting),
        entrypoint=sys.executable,
        args=(worker, args.log_dir, ",".join(devices), args.training_script, *args.training_script_args),
        max_restarts=args.max_restart,
        master_addr=host if is_ordered else None,
        master_port=port if is_ordered else None,
        local_addr=args.host,
    )


def launch() -> None:
    """Run the script in `sys.argv` once for each rank, and exit with an error if any rank fails."""
    parser = _parser()
    args = parser.parse_args()
    try:
        devices, master = _checked(args), _master(args)
        args.host = args.host or _address_towards(*master)
        os.makedirs(args.log_dir, exist_ok=True)
        for index in range(len(devices)):
            Path(args.log_dir, f"workerlog.{index}").open("a").close()
    except (ValueError, OSError) as error:
        parser.error(str(error))
    export_to_children()
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // len(devices), 1)))
    for name in logging.root.manager.loggerDict:
        if name.startswith("torch.distributed.elastic"):
            logging.getLogger(name).setLevel(args.log_level)
    endpoints = [f"{args.host}:{each.rpartition(':')[2]}" for each in free_endpoints(len(devices))]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            agent = Agent(_spec(args, devices, *master), scratch, endpoints)
            agent.run()
        except SignalException as stop:
            sys.exit(128 + stop.sigval)
        except (DistError, RendezvousError) as error:
            sys.exit(f"The {args.nnodes} machines did not meet at --master {args.master}: {error}")
    if agent.report:
        sys.exit(agent.report)
