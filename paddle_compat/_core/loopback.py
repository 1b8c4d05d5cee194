"""Keeping a job that runs on one machine off the network. Neither torch's store nor gloo authenticates a peer."""

import os
import socket
import sys

import torch.distributed as dist

LOOPBACK = "127.0.0.1"


def is_loopback(host: str) -> bool:
    """By its spelling. A host's own name often resolves to loopback there, and to its real address elsewhere."""
    return host in (LOOPBACK, "localhost")


def prefer_loopback() -> None:
    """gloo and NCCL would listen at the address of the host's name, or of its first network card."""
    if interface := {"linux": "lo", "darwin": "lo0"}.get(sys.platform):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
        os.environ.setdefault("NCCL_SOCKET_IFNAME", interface)


def listen(port: int = 0) -> socket.socket:
    return socket.create_server((LOOPBACK, port), backlog=socket.SOMAXCONN)


def serve_store(listener: socket.socket) -> dist.TCPStore:
    """A store on this socket alone, where torch would listen on every interface.

    While it lives, it also serves each store that torch's rendezvous opens on its port in this process.
    """
    host, port = listener.getsockname()
    return dist.TCPStore(
        host,
        port,
        is_master=True,
        wait_for_workers=False,
        multi_tenant=True,
        master_listen_fd=listener.detach(),
        use_libuv=sys.platform != "win32",
    )
