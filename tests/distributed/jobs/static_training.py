"""Trains each named configuration for 10 steps, and saves this rank's losses and weights: `FOLDER NAME...`."""

import contextlib
import sys

import numpy as np

import paddle_compat as paddle
from paddle_compat import nn, static
from paddle_compat.distributed import fleet

BATCH = 8


def network(stage, tied):
    x, label = static.data("x", [None, 6]), static.data("label", [None, 1], "int64")
    with stage("gpu:all"):
        gain = static.data("gain", [None, 1]) * 0.5
    with stage("gpu:0"):
        shared = nn.Linear(8, 8)
        skip = nn.Linear(6, 8)(x)
        hidden = paddle.tanh(shared(skip)) * gain
    with stage("gpu:1"):
        hidden = nn.functional.gelu((shared if tied else nn.Linear(8, 8))(hidden) + skip) * gain
        return nn.functional.cross_entropy(nn.Linear(8, 3)(hidden), label)


def train(name):
    """A name's words choose the strategy. In one process, only those that change the maths apply."""
    words, world, rank = name.split("+"), paddle.distributed.get_world_size(), paddle.distributed.get_rank()
    strategy = fleet.DistributedStrategy()
    strategy.pipeline = "pipeline" in words and world > 1
    schedule = "F-then-B" if "F-then-B" in words else "1F1B"
    strategy.pipeline_configs = {"accumulate_steps": 4, "micro_batch_size": 2, "schedule_mode": schedule}
    strategy.amp, strategy.qat = "amp" in words, "qat" in words
    # These must leave the weights as they are in one process.
    strategy.recompute, strategy.fp16_allreduce = (
        "recompute" in words and world > 1,
        "fp16" in words and world > 1,
    )
    strategy.gradient_merge, strategy.gradient_merge_configs = "merge" in words, {"k_steps": 2}
    strategy.localsgd, strategy.adaptive_localsgd = "localsgd" in words, "adaptive" in words
    strategy.localsgd_configs = {"k_steps": 3 if "k3" in words else 1, "begin_step": 2}
    strategy.adaptive_localsgd_configs = {"init_k_steps": 1, "begin_step": 9}
    # The first steps overflow, and every stage must skip them.
    strategy.amp_configs = {
        "init_loss_scaling": 2.0**24,
        "decr_every_n_nan_or_inf": 1,
        "decr_ratio": 2.0**-12,
    }
    replica, replicas = (
        divmod(rank, 2)[0] if strategy.pipeline else rank,
        world // (2 if strategy.pipeline else 1),
    )
    paddle.seed(replica)  # The first replica's weights must reach the others.
    loss = network(
        static.device_guard if strategy.pipeline else lambda _: contextlib.nullcontext(), "tied" in words
    )
    ops = static.default_main_program().global_block().ops
    strategy.recompute_configs = {
        "checkpoints": [op.output("Out")[0] for op in ops if op.type in ("tanh", "gelu")]
    }
    clip = nn.ClipGradByGlobalNorm(0.2) if "clip" in words else None
    optimizer = paddle.optimizer.Momentum(0.1, grad_clip=clip)
    fleet.distributed_optimizer(optimizer, strategy).minimize(loss)
    executor, random = static.Executor(), np.random.RandomState(0)
    executor.run(static.default_startup_program())
    losses = []
    for _ in range(10):
        batch = {
            "x": random.randn(BATCH, 6).astype("float32"),
            "gain": random.rand(BATCH, 1).astype("float32") + 1,
            "label": random.randint(3, size=(BATCH, 1)),
        }
        feed = {key: np.split(value, replicas)[replica] for key, value in batch.items()}
        losses += [x for x in executor.run(feed=feed, fetch_list=[loss]) if x is not None]
    held = {
        p.name: static.global_scope().find_var(p.name) for p in static.default_main_program().all_parameters()
    }
    return {"losses": losses, **{key: np.array(var.get_tensor()) for key, var in held.items() if var}}


def train_afresh(name):
    with static.program_guard(static.Program(), static.Program()), static.scope_guard(static.Scope()):
        with paddle.utils.unique_name.guard():
            return train(name)


if __name__ == "__main__":
    paddle.enable_static()
    fleet.init(is_collective=True)
    for name in sys.argv[2:]:
        np.savez(f"{sys.argv[1]}/{name}.{fleet.worker_index()}.npz", **train_afresh(name))
