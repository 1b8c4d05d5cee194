"""Making gloo groups that have one worker thread each.

torch gives a group two. Both store the name of the op that they have finished in one string, without a lock. A long
name, as that of DTensor's all-gather is, lives on the heap, so two ops that end together corrupt the heap and the
rank crashes later.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch.distributed as dist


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

    before, c10d.ProcessGroupGloo = c10d.ProcessGroupGloo, SerialGloo
    try:
        yield
    finally:
        c10d.ProcessGroupGloo = before
