"""Starting a job's ranks from Python."""

import multiprocessing
import os
import queue
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from multiprocessing.process import BaseProcess
from typing import Any

import torch.multiprocessing
from torch.distributed import TCPStore

from .._core import loopback
from .._core.checks import check_choice
from .._core.children import export_to_children
from .._core.place import CUDAPlace, as_place, gpu_count, set_place
from .._core.rank_failure import before_exit
from .._core.state import state

__all__ = ["spawn"]


def free_endpoints(count: int) -> list[str]:
    with ExitStack() as stack:
        return [_address(stack.enter_context(loopback.listen())) for _ in range(count)]


def _address(listener: socket.socket) -> str:
    return f"{loopback.LOOPBACK}:{listener.getsockname()[1]}"


def _visible_index(gpu: str) -> int:
    """A GPU is named by its number in the machine, and used by its position in CUDA_VISIBLE_DEVICES."""
    visible = [word.strip() for word in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")]
    if gpu in visible and gpu:
        return CUDAPlace(visible.index(gpu)).index
    if not gpu.isdigit():
        raise ValueError(f"{gpu!r} is not the number of a GPU.")
    if any(word.isdigit() for word in visible):
        raise ValueError(f"GPU {gpu} is not in CUDA_VISIBLE_DEVICES, which is {','.join(visible)}.")
    return CUDAPlace(int(gpu)).index


def rank_devices(gpus: str | None, count: int | None) -> list[str]:
    """A GPU's index, or an empty string, for each rank. Only virtual GPUs that nobody named can be shared."""
    if not gpus and not gpu_count():
        return [""] * (count or 1)
    if not gpus and state.virtual_gpus:
        return [str(i % gpu_count()) for i in range(count or gpu_count())]
    indices = [_visible_index(word.strip()) for word in gpus.split(",")] if gpus else range(gpu_count())
    if len(set(indices)) < len(indices):
        raise ValueError("A GPU is named twice, but each rank needs its own.")
    if count and count > len(indices):
        raise ValueError(
            f"There are {count} ranks for {len(indices)} GPUs, but each rank needs its own. "
            "To run them on the CPU, set CUDA_VISIBLE_DEVICES to an empty string."
        )
    return [str(index) for index in indices[:count]]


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
    loopback.prefer_loopback()
    os.environ.update(
        TORCHELASTIC_USE_AGENT_STORE="True",
        GROUP_RANK="0",
        LOCAL_WORLD_SIZE=str(len(endpoints)),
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


#: Each job's store, with its ranks. It is here and not on rank 0, which may end while the others still make groups.
_stores: list[tuple[TCPStore, Sequence[BaseProcess]]] = []


def _close_idle_stores() -> None:
    _stores[:] = [(store, ranks) for store, ranks in _stores if any(rank.exitcode is None for rank in ranks)]


class MultiprocessContext:
    def __init__(self, context: Any, pipes: list[Any]) -> None:
        self._context, self.processes = context, context.processes
        #: Each holds what one rank returned. A thread fills it, since a full pipe would block the rank.
        self.return_queues: list[queue.Queue[Any]] = [queue.Queue() for _ in pipes]
        for pipe, results in zip(pipes, self.return_queues):
            threading.Thread(target=lambda a, b: b.put(a.get()), args=(pipe, results), daemon=True).start()

    def join(self, timeout: float | None = None) -> bool:
        """Whether all ranks have ended. If one has failed, this ends the others and raises its error."""
        try:
            return self._context.join(timeout, grace_period=1)
        finally:
            _close_idle_stores()


def spawn(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> MultiprocessContext:
    """Run `func(*args)` in a new process for each rank. The options are `gpus`, `backend` and `start_method`."""
    if unknown := options.keys() - {"gpus", "selected_gpus", "selected_devices", "backend", "start_method"}:
        raise ValueError(f"spawn does not support the option {', '.join(sorted(unknown))}.")
    backend, method = options.get("backend", "auto"), options.get("start_method") or "spawn"
    check_choice(backend, "backend", ("auto", "gloo", "nccl"))
    check_choice(method, "start_method on this system", multiprocessing.get_all_start_methods())
    count = nprocs if nprocs > 0 else gpu_count() or os.cpu_count() or 1
    gpus = options.get("gpus") or options.get("selected_gpus") or options.get("selected_devices")
    devices = [""] * count if backend == "gloo" else rank_devices(gpus, None if gpus else count)
    if nprocs not in (-1, len(devices)):
        raise ValueError(f"nprocs is {nprocs}, but there are {len(devices)} devices.")
    export_to_children()
    pipes = [torch.multiprocessing.get_context(method).SimpleQueue() for _ in devices]
    with loopback.listen() as listener:
        shared = (func, args, [_address(listener), *free_endpoints(len(devices))], devices, pipes)
        started: Any = torch.multiprocessing.start_processes(
            _run_rank, shared, len(devices), False, daemon, method
        )
        _stores.append((loopback.serve_store(listener), started.processes))
    context = MultiprocessContext(started, pipes)
    while join and not context.join():
        pass
    return context
