"""The launcher: where its machines meet, and its call to torch's agent."""

import argparse
import json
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

from ..._core import loopback
from ..._core.children import export_to_children
from ..._core.loopback import LOOPBACK
from ..._core.state import state
from ..spawning import free_endpoints, rank_devices
from . import flags
from .agent import Agent
from .gpu_log import start_gpu_log
from .server_jobs import is_server_job, server_job

#: How long a launcher waits for the other machines.
_JOIN_SECONDS = 900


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
    args.nnodes, args.master = (len(ips), len(ips)), args.master or f"{ips[0]}:{args.start_port}"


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
    """Where the machines' agents find each other. A job on one machine stays on loopback."""
    if args.ips:
        _apply_ips(args)
    least, most = args.nnodes
    if args.rank >= most:
        raise ValueError(f"--rank {args.rank} does not fit --nnodes {most}")
    if most == 1 or (least == 1 and not args.master):
        args.nnodes, args.rank, args.master = (1, 1), 0, args.master or f"{LOOPBACK}:0"
    elif args.rank >= 0:  # A fixed order has a place for every machine.
        args.nnodes = most, most
    host, _, port = (args.master or "").removeprefix("http://").rpartition(":")
    if not host or "/" in host or not port.isdigit() or int(port) > 65535:
        raise ValueError("--master must be HOST:PORT, and --nnodes above 1 needs it")
    if args.nnodes == (1, 1):
        host = args.host = LOOPBACK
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


def _processes(args: argparse.Namespace) -> list[dict[str, str]]:
    """For each process on this machine, the variables that are its own, and under "log" the name of its log."""
    if sys.platform == "win32":
        raise ValueError(
            "the launcher needs process groups and signals that Windows lacks. Use WSL, or torchrun"
        )
    if given := [flag for flag in flags.REFUSED_FLAGS if getattr(args, flag)]:
        raise ValueError(f"--{given[0]}: heterogeneous and federated jobs are not supported")
    if args.max_restart < 0 or (args.nproc_per_node is not None and args.nproc_per_node < 1):
        raise ValueError("--nproc_per_node must be 1 or more, and --max_restart 0 or more")
    if not os.path.exists(args.training_script):
        raise ValueError(f"there is no file {args.training_script!r}")
    if is_server_job(args):
        return server_job(args, _can_listen)
    try:
        devices = rank_devices(args.gpus, args.nproc_per_node)
    except ValueError as error:
        flag = f"--gpus {args.gpus}" if args.gpus else f"--nproc_per_node {args.nproc_per_node}"
        raise ValueError(f"{flag}: {error}") from None
    return [{"FLAGS_selected_gpus": device, "log": f"workerlog.{i}"} for i, device in enumerate(devices)]


def _spec(args: argparse.Namespace, processes: list[dict[str, str]], host: str, port: int) -> WorkerSpec:
    is_ordered = args.rank >= 0
    if not is_ordered:
        os.environ["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"  # So that each restart has a new store.
    waits = {
        "read_timeout": _JOIN_SECONDS,
        "join_timeout": _JOIN_SECONDS,
        # torch's agents look once a second, so a shorter call can close before a running machine has seen it.
        "last_call_timeout": max(args.elastic_timeout, 5),
    }
    options = {"rank": args.rank, "timeout": _JOIN_SECONDS} if is_ordered else waits
    backend = "static" if is_ordered else "c10d"
    least, most = args.nnodes
    meeting = RendezvousParameters(backend, f"{host}:{port}", args.job_id, least, most, args.host, **options)
    worker = str(Path(__file__).with_name("worker.py"))
    return WorkerSpec(
        role="trainer",
        local_world_size=len(processes),
        rdzv_handler=get_rendezvous_handler(meeting),
        entrypoint=sys.executable,
        args=(worker, args.log_dir, json.dumps(processes), args.training_script, *args.training_script_args),
        max_restarts=args.max_restart,
        master_addr=host if is_ordered else None,
        master_port=port if is_ordered else None,
        local_addr=args.host,
    )


def _open_logs(args: argparse.Namespace, processes: list[dict[str, str]]) -> None:
    os.makedirs(args.log_dir, exist_ok=True)
    for process in processes:
        Path(args.log_dir, process["log"]).open("w" if args.log_overwrite else "a").close()
    if args.enable_gpu_log and processes[0].get("FLAGS_selected_gpus") and not state.virtual_gpus:
        start_gpu_log(Path(args.log_dir, f"{args.job_id}.gpu.log"))


def launch() -> None:
    """Run the script in `sys.argv` once for each rank, and exit with an error if any rank fails."""
    args = flags.parse()
    try:
        processes, (host, port) = _processes(args), _master(args)
        if loopback.is_loopback(host) and not is_server_job(
            args
        ):  # Such a job's address is its first server's.
            loopback.prefer_loopback()
        if loopback.is_loopback(host) and args.rank == 0:
            store = loopback.serve_store(loopback.listen(port))
            port = store.port
        args.host = args.host or _address_towards(host, port)
        _open_logs(args, processes)
    except (ValueError, OSError) as error:
        flags.parser().error(str(error))
    export_to_children()
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // len(processes), 1)))
    for name in logging.root.manager.loggerDict:
        if name.startswith("torch.distributed.elastic"):
            logging.getLogger(name).setLevel(args.log_level)
    endpoints = [f"{args.host}:{each.rpartition(':')[2]}" for each in free_endpoints(len(processes))]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            agent = Agent(_spec(args, processes, host, port), scratch, endpoints)
            agent.run()
        except SignalException as stop:
            sys.exit(128 + stop.sigval)
        except (DistError, RendezvousError) as error:
            sys.exit(f"The machines did not meet at --master {args.master}: {error}")
    if agent.report:
        sys.exit(agent.report)
