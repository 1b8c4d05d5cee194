"""Starting a job's ranks from Python."""

import os
import queue
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import torch.multiprocessing

from .._core.checks import check_choice
from .._core.children import export_to_children
from .._core.place import as_place, gpu_count, set_place
from .._core.rank_failure import before_exit

__all__ = ["spawn"]


def free_endpoints(count: int) -> list[str]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]


def rank_devices(gpus: str | None, count: int | None) -> list[str]:
    """A GPU id, or an empty string, for each rank."""
    if gpus:
        return [str(as_place(f"gpu:{word.strip()}").index) for word in gpus.split(",")]
    return [str(i % gpu_count()) if gpu_count() else "" for i in range(count or gpu_count() or 1)]


def _run_rank(
    rank: int,
    func: Callable[..., Any],
    args: Sequence[Any],
    addresses: list[str],
    devices: list[str],
    pipes: list[Any],
) -> None:
    master, *endpoints = addresses
    os.environ["MASTER_ADDR"], os.environ["MASTER_PORT"] = master.split(":")
    os.environ.update(
        PADDLE_TRAINER_ID=str(rank),
        PADDLE_RANK_IN_NODE=str(rank),
        PADDLE_TRAINERS_NUM=str(len(endpoints)),
        PADDLE_TRAINER_ENDPOINTS=",".join(endpoints),
        PADDLE_CURRENT_ENDPOINT=endpoints[rank],
        FLAGS_selected_gpus=devices[rank],
    )
    set_place(as_place(f"gpu:{devices[rank]}" if devices[rank] else "cpu"))
    try:
        pipes[rank].put(func(*args))
    except Exception as error:
        before_exit(error)
        raise


class MultiprocessContext:
    def __init__(self, context: Any, pipes: list[Any]) -> None:
        self._context, self.processes = context, context.processes
        #: Each holds what one rank returned. A thread fills it, since a full pipe would block the rank.
        self.return_queues: list[queue.Queue[Any]] = [queue.Queue() for _ in pipes]
        for pipe, results in zip(pipes, self.return_queues):
            threading.Thread(target=lambda a, b: b.put(a.get()), args=(pipe, results), daemon=True).start()

    def join(self, timeout: float | None = None) -> bool:
        """Whether all ranks have ended. If one has failed, this ends the others and raises its error."""
        return self._context.join(timeout, grace_period=1)


def spawn(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> MultiprocessContext:
    """Run `func(*args)` in a new process for each rank. The options are `gpus`, `backend` and `start_method`."""
    if unknown := options.keys() - {"gpus", "selected_gpus", "backend", "start_method"}:
        raise ValueError(f"spawn does not support the option {', '.join(sorted(unknown))}.")
    backend, method = options.get("backend", "auto"), options.get("start_method") or "spawn"
    check_choice(backend, "backend", ("auto", "gloo", "nccl"))
    count = nprocs if nprocs > 0 else gpu_count() or os.cpu_count() or 1
    gpus = options.get("gpus") or options.get("selected_gpus")
    devices = [""] * count if backend == "gloo" else rank_devices(gpus, count)
    if nprocs not in (-1, len(devices)):
        raise ValueError(f"nprocs is {nprocs}, but there are {len(devices)} devices.")
    export_to_children()
    pipes = [torch.multiprocessing.get_context(method).SimpleQueue() for _ in devices]
    shared = (func, args, free_endpoints(len(devices) + 1), devices, pipes)
    started = torch.multiprocessing.start_processes(_run_rank, shared, len(devices), False, daemon, method)
    context = MultiprocessContext(started, pipes)
    while join and not context.join():
        pass
    return context
