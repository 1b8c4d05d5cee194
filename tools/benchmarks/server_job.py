"""One process of a parameter-server job: server_job.py PACKAGE ROWS BATCH STEPS."""

import importlib
import sys

import numpy as np


def main(package: str, rows: int, batch: int, steps: int) -> None:
    paddle = importlib.import_module(package)
    fleet, static = importlib.import_module("paddle.distributed.fleet"), paddle.static
    paddle.enable_static()
    fleet.init()
    found = static.nn.sparse_embedding(static.data("ids", [None, 1], "int64"), [rows, 16])
    hidden = static.nn.fc(found.reshape([-1, 8 * 16]), 256, activation="relu")
    loss = (static.nn.fc(hidden, 1) - 1).square().mean()
    strategy = fleet.DistributedStrategy()
    strategy.a_sync = True
    fleet.distributed_optimizer(paddle.optimizer.Adam(1e-3, lazy_mode=True), strategy).minimize(loss)
    if fleet.is_server():
        fleet.init_server()
        fleet.run_server()
        return
    executor, rng = static.Executor(paddle.CPUPlace()), np.random.default_rng(fleet.worker_index())
    executor.run(static.default_startup_program())
    fleet.init_worker()
    for _ in range(steps):
        executor.run(feed={"ids": rng.integers(0, rows, (8 * batch, 1))}, fetch_list=[loss])
    fleet.barrier_worker()
    fleet.stop_worker()


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
