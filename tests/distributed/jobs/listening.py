"""A rank that tells at which addresses it and its launcher listen."""

import contextlib
import ipaddress
import os
import sys
from pathlib import Path

import paddle_compat as paddle


def addresses(pids):
    held = set()
    for link in (link for pid in pids for link in Path(f"/proc/{pid}/fd").iterdir()):
        with contextlib.suppress(OSError):
            held.add(os.readlink(link))
    tables = [table.read_text().splitlines()[1:] for table in Path("/proc/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table]
    found = [row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in held]
    return [str(ipaddress.ip_address(bytes.fromhex(each)[::-1])) for each in found]


def listening(launcher):
    paddle.distributed.init_parallel_env()
    paddle.distributed.barrier(paddle.distributed.new_group())
    return addresses([launcher, os.getpid()])


if __name__ == "__main__":
    worker = Path(f"/proc/{os.getppid()}/stat").read_text()
    Path(sys.argv[1], os.environ["RANK"]).write_text(
        " ".join(listening(worker.rpartition(")")[2].split()[1]))
    )
