"""Who is in a parameter-server job, and the store at the first server's address where they meet."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import torch.distributed as dist

from ...._core import loopback
from ...._core.errors import at_user_line

_POLL_SECONDS = 0.2


@dataclass
class Member:
    servers: list[str]
    workers: int
    is_server: bool
    #: Among the servers, or among the workers.
    index: int

    def __post_init__(self) -> None:
        for endpoint in self.servers:
            host, _, port = endpoint.rpartition(":")
            if not host or not port.isdigit():
                raise ValueError(at_user_line(f"A server's address must be HOST:PORT, not {endpoint!r}."))
        role, count = ("server", len(self.servers)) if self.is_server else ("worker", self.workers)
        if not 0 <= self.index < count:
            raise ValueError(at_user_line(f"This is {role} {self.index}, but the job has {count}."))

    @cached_property
    def store(self) -> dist.Store:
        host, _, port = self.servers[0].rpartition(":")
        is_host = self.is_server and self.index == 0
        if loopback.is_loopback(host):
            loopback.prefer_loopback()
            if is_host:
                return loopback.serve_store(loopback.listen(int(port)))
        return dist.TCPStore(host, int(port), None, is_host, dist.default_pg_timeout, wait_for_workers=False)

    def serve(self, warm_start: str = "") -> None:
        """Wait until the workers have ended. `warm_start` is the folder that they are to start from."""
        store = self.store
        if self.index == 0:
            store.set("warm_start", warm_start and os.path.abspath(warm_start))
        with suppress(dist.DistNetworkError):  # The first server may leave before the others have looked.
            store.add("servers", 1)
            while store.add("left", 0) < self.workers or store.add("servers", 0) < len(self.servers):
                time.sleep(_POLL_SECONDS)


def server_index(servers: list[str], host: str, port: str) -> int:
    """A server knows its port, and perhaps its host by another name than the list has."""
    if f"{host}:{port}" in servers:
        return servers.index(f"{host}:{port}")
    found = [i for i, endpoint in enumerate(servers) if endpoint.endswith(f":{port}")]
    if len(found) != 1:
        raise ValueError(at_user_line(f"{host}:{port} is not one of the servers, {', '.join(servers)}."))
    return found[0]
