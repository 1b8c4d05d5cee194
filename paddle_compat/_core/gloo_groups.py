"""Making gloo groups that have one worker thread each, and letting those threads finish before Python ends.

torch gives a group two. Both store the name of the op that they have finished in one string, without a lock. A long
name, as that of DTensor's all-gather is, lives on the heap, so two ops that end together corrupt the heap and the
rank crashes later.
"""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

#: How long a rank that leaves waits for a collective that it started and never waited for.
_LEAVING = timedelta(seconds=60)

#: The gloo backends that this process made, by its id: a forked child has none of their threads.
_backends: dict[int, list[Any]] = {}
#: The last op of each spent backend. While it is held here, its worker has nothing of Python's to free.
_last_ops: list[Any] = []


@contextmanager
def one_gloo_worker() -> Iterator[None]:
    """Make process groups and device meshes inside this.

    torch ignores options for gloo, so this swaps the class. A backend registered under another name would miss the
    fallbacks that torch keeps for groups named "gloo".
    """
    gloo: Any = dist.ProcessGroupGloo  # Not at import: a build of torch may lack it.
    c10d: Any = dist.distributed_c10d

    class SerialGloo(gloo):
        def __init__(self, store: Any, rank: int, size: int, timeout: timedelta, **features: object) -> None:
            if any(
                features.values()
            ):  # Such as `enable_reconfigure`, which only torch's own form can switch on.
                super().__init__(store, rank, size, timeout=timeout, **features)
                return
            names = filter(None, os.environ.get("GLOO_SOCKET_IFNAME", "").split(","))
            devices = [gloo.create_device(interface=name) for name in names]
            options = gloo._Options()
            options._devices = devices or [gloo.create_default_device()]
            options._timeout, options._threads = timeout, 1
            super().__init__(store, rank, size, options)
            _backends.setdefault(os.getpid(), []).append(self)

    before, c10d.ProcessGroupGloo = c10d.ProcessGroupGloo, SerialGloo
    try:
        yield
    finally:
        c10d.ProcessGroupGloo = before


def finish_workers(group_name: str | None = None) -> None:
    """Wait until the worker of one group, or of each, has freed all that it was given. The group is then spent.

    A worker frees an op after `wait` has returned, and takes the GIL to do so. If Python has begun to shut down by
    then, it ends the thread inside a C++ destructor, which aborts the process. Destroying the group doesn't help while
    anything, such as DDP, still holds it. So this queues a sum of no elements, which needs no peer, and waits for that.
    """
    backends = _backends.get(os.getpid(), [])
    for backend in [each for each in backends if group_name in (None, each.options.group_name)]:
        backends.remove(backend)
        with suppress(RuntimeError):  # A peer is gone, or never joins an earlier op.
            _last_ops.append(backend.allreduce([torch.empty(0, device="cpu")]))
            _last_ops[-1].wait(_LEAVING)


atexit.register(finish_workers)
