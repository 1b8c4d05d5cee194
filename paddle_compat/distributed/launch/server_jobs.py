"""The processes of a parameter-server job that run on this machine."""

import argparse
from collections.abc import Callable

from ..._core.loopback import LOOPBACK
from ..spawning import free_endpoints


def is_server_job(args: argparse.Namespace) -> bool:
    return args.run_mode == "ps" or any((args.servers, args.server_num, args.workers, args.worker_num))


def _endpoints(flag: str, given: str | None, count: int | None, spare: list[str]) -> list[str]:
    if not given and (count or 0) < 1:
        raise ValueError(f"a parameter-server job needs --{flag}s, or a --{flag}_num of 1 or more")
    found = [word.strip() for word in given.split(",")] if given else [spare.pop() for _ in range(count or 0)]
    if count not in (None, len(found)):
        raise ValueError(f"--{flag}_num is {count}, but --{flag}s has {len(found)}")
    return found


def server_job(args: argparse.Namespace, is_here: Callable[[str], bool]) -> list[dict[str, str]]:
    """The variables of each process, the workers' first. Every machine starts those at its own addresses."""
    if args.nnodes != (1, 1) or args.ips or args.master or args.gpus or args.nproc_per_node:
        raise ValueError(
            "a parameter-server job takes no --nnodes, --ips, --master, --gpus or --nproc_per_node"
        )
    spare = free_endpoints(max(args.server_num or 0, 0) + max(args.worker_num or 0, 0))
    servers = _endpoints("server", args.servers, args.server_num, spare)
    workers = _endpoints("worker", args.workers, args.worker_num, spare)
    job = {
        "PADDLE_PSERVERS_IP_PORT_LIST": ",".join(servers),
        "PADDLE_TRAINER_ENDPOINTS": ",".join(workers),
        "PADDLE_TRAINERS_NUM": str(len(workers)),
    }
    processes = []
    for role, log, endpoints in ("TRAINER", "workerlog", workers), ("PSERVER", "serverlog", servers):
        for i, endpoint in enumerate(endpoints):
            host, _, port = endpoint.partition(":")
            if host == args.host if args.host and host != LOOPBACK else is_here(host):
                own = {"POD_IP": host, "PADDLE_PORT": port, "PADDLE_CURRENT_ENDPOINT": endpoint}
                own |= {
                    "TRAINING_ROLE": role,
                    "PADDLE_ROLE": role,
                    "PADDLE_TRAINER_ID": str(i),
                    "log": f"{log}.{i}",
                }
                processes.append(job | own)
    if not processes:
        raise ValueError("none of --servers and --workers is on this machine")
    return processes
