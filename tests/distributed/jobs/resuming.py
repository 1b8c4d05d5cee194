"""A static job that saves every step and resumes: `FOLDER`. The last rank is killed once, at step 4."""

import os
import signal
import sys
from pathlib import Path

import numpy as np

import paddle_compat as paddle
from paddle_compat import static
from paddle_compat.distributed import fleet


def train(folder, kill_at=None):
    fleet.init(is_collective=True)
    rank, world = fleet.worker_index(), fleet.worker_num()
    paddle.seed(rank)
    x = static.data("x", [None, 4])
    loss = (static.nn.fc(static.nn.fc(x, 8, activation="tanh"), 4) - x).square().mean()
    fleet.distributed_optimizer(paddle.optimizer.Adam(0.05)).minimize(loss)
    main, executor = static.default_main_program(), static.Executor()
    executor.run(static.default_startup_program())
    done = max((int(path.stem) for path in folder.glob("*.saved")), default=0)
    if done:
        static.load(main, str(folder / str(done)), executor)
    for step in range(done + 1, 9):
        if step == kill_at and rank == world - 1 and not done:
            os.kill(os.getpid(), signal.SIGKILL)
        batch = np.random.RandomState(step).randn(8, 4).astype("float32")
        executor.run(feed={"x": np.split(batch, world)[rank]})
        if rank == 0:
            static.save(main, str(folder / str(step)))
            (folder / f"{step}.saved").write_text(f"resumed from {done}")
        fleet.barrier_worker()


if __name__ == "__main__":
    paddle.enable_static()
    train(Path(sys.argv[1]), kill_at=4)
