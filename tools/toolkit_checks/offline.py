"""Runs a script or module with the network refused, so that no toolkit can download weights.

python offline.py SCRIPT|-m MODULE [ARGUMENTS]
"""

import os
import runpy
import socket
import sys
import zlib  # noqa: F401  (Paddle 2.6 crashes if it is loaded before zlib)


def refuse_network(event: str, args: tuple) -> None:
    if event == "socket.getaddrinfo" or (event == "socket.connect" and args[0].family != socket.AF_UNIX):
        raise RuntimeError("a toolkit tried to use the network")


def main() -> None:
    sys.addaudithook(refuse_network)
    if sys.argv[1] == "-m":
        del sys.argv[:2]
        sys.path[0] = os.getcwd()
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        del sys.argv[0]
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
