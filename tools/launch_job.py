"""The job of `launch_check.py`: ten steps of DataParallel. Like most Paddle scripts, it never destroys its group."""

import sys

import torch

import paddle_compat as paddle
from paddle_compat import distributed

#: A script's model usually lives until Python exits, and it holds the group.
models: list[paddle.nn.Layer] = []


def train() -> None:
    rank = distributed.get_rank()
    distributed.init_parallel_env()
    model = paddle.DataParallel(paddle.nn.Linear(4, 1))
    models.append(model)
    assert paddle.get_device() == f"gpu:{rank}"
    assert not model.parameters()[0]._t.is_cuda or torch.cuda.current_device() == rank
    optimizer = paddle.optimizer.SGD(0.1, model.parameters())
    for _ in range(10):
        model(paddle.rand([8, 4])).square().mean().backward()
        optimizer.step()
        optimizer.clear_grad()


if __name__ == "__main__":
    if "spawn" in sys.argv:
        distributed.spawn(train, nprocs=2)
    else:
        train()
