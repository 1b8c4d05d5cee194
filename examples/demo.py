"""A Paddle script that trains on two ranks with AMP and fused kernels: `paddle-compat run examples/demo.py`."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from collections import Counter

import numpy as np

import paddle
from paddle import nn, static
from paddle.distributed import fleet
from paddle.distributed.passes import new_pass

SHOWN = ("matmul", "elementwise_add", "gelu", "fused")


def start_two_ranks():
    environment = dict(os.environ)
    if paddle.device.cuda.device_count() < 2:
        print("Fewer than two GPUs: using two virtual ones, which compute on the CPU.", flush=True)
        environment["PADDLE_COMPAT_VIRTUAL_GPUS"] = "2"
    if importlib.util.find_spec("triton"):
        environment.setdefault("PADDLE_COMPAT_KERNELS", "triton")
    with tempfile.TemporaryDirectory() as logs:
        launch = [sys.executable, "-m", "paddle.distributed.launch", "--gpus", "0,1", "--log_dir", logs]
        return subprocess.run([*launch, __file__], env=environment).returncode


def show_ops(title, program):
    counts = Counter(op.type for op in program.global_block().ops if op.type.startswith(SHOWN))
    print(f"{title}: " + ", ".join(f"{count} {name}" for name, count in counts.items()))


def train():
    paddle.enable_static()
    paddle.seed(0)
    strategy = fleet.DistributedStrategy()
    strategy.amp = True
    strategy.amp_configs = {"init_loss_scaling": 128.0, "custom_white_list": ["gelu"]}
    fleet.init(is_collective=True, strategy=strategy)

    x, label = static.data("x", [None, 16]), static.data("label", [None, 1], "int64")
    net = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 4))
    loss = nn.functional.cross_entropy(net(x), label)
    fleet.distributed_optimizer(paddle.optimizer.Adam(0.02)).minimize(loss)

    main, startup = static.default_main_program(), static.default_startup_program()
    show_ops("Before fusion", main)
    new_pass("fuse_gemm_epilogue").apply([main], [startup])
    show_ops("After fusion", main)

    executor, random = static.Executor(), np.random.RandomState(fleet.worker_index())
    executor.run(startup)
    for step in range(21):
        batch = random.randn(32, 16).astype("float32")
        (value,) = executor.run(main, {"x": batch, "label": batch[:, :4].argmax(1)[:, None]}, [loss])
        if step % 5 == 0:
            print(
                f"rank {fleet.worker_index()} of {fleet.worker_num()}, step {step:2}: loss {value.item():.3f}"
            )
    print("Triton launches:", paddle.kernels.launch_counts())


if __name__ == "__main__":
    sys.exit(train() if "RANK" in os.environ else start_two_ranks())
