"""What static strategies save, and that gradients travel while the backward pass runs."""

from typing import Any
from unittest.mock import patch

import numpy as np
import torch.distributed

import paddle_compat as paddle
from paddle_compat import _torch_private as private
from paddle_compat import static
from paddle_compat._core.state import state
from paddle_compat.distributed import fleet

from .memory import Meter
from .registry import check
from .static_job import Job
from .transformer import batches

LAYERS, WIDTH = 24, 128


def _peak(rows: int, **options: Any) -> int:
    """The most bytes alive in a step of a deep MLP with Adam, its parameters and state included."""
    main, startup, scope = static.Program(), static.Program(), static.Scope()
    with state.changed(static=True), static.program_guard(main, startup):
        results = [static.data("x", [None, WIDTH])]
        for _ in range(LAYERS):
            results.append(paddle.tanh(paddle.nn.Linear(WIDTH, WIDTH)(results[-1])))
        strategy: Any = fleet.DistributedStrategy()
        strategy.sharding_configs = {"sharding_degree": 2, "segment_broadcast_MB": 0.1}
        strategy.recompute_configs = {"checkpoints": [x.name for x in results[4::4]]}
        strategy.fuse_all_reduce_ops = False
        for name, value in options.items():
            setattr(strategy, name, value)
        fleet.init(is_collective=True, strategy=strategy)
        fleet.distributed_optimizer(paddle.optimizer.Adam()).minimize(results[-1].mean())
    with Meter() as meter:
        static.Executor().run(startup, scope=scope)
        static.Executor().run(main, {"x": np.ones((rows, WIDTH), "float32")}, scope=scope)
    return meter.peak


def _saving(what: str, part: int, whole: int, most: float) -> str:
    assert part < most * whole, f"{what}: {part:,} bytes, against {whole:,}"
    return f"{what}: {part:,} bytes a rank, against {whole:,} ({part / whole:.0%})"


@check()
def sharded_state() -> str:
    part, whole = (sum(x.nbytes for x in job.build().held().values()) for job in (Job(shards=2), Job()))
    return _saving("parameters and optimizer state", part, whole, 0.52)


@check(fp32=(False,), amp=(True,))
def sharded_peak(amp: bool) -> str:
    return _saving("peak", _peak(2, sharding=True, amp=amp), _peak(2, amp=amp), 0.6)


@check()
def recomputed_activations() -> str:
    """What a larger batch adds to the peak."""
    part, whole = (_peak(1024, recompute=flag) - _peak(512, recompute=flag) for flag in (True, False))
    return _saving("activations of 512 rows", part, whole, 0.55)


@check()
def overlap() -> str:
    events, all_reduce, grad = list[str](), torch.distributed.all_reduce, private.differentiate

    class Work:
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            events.append("start")
            self.work = all_reduce(*args, **kwargs)

        def wait(self) -> None:
            events.append("wait")
            self.work.wait()

    def replay(*args: Any, **kwargs: Any) -> Any:
        events.append("gradient")
        return grad(*args, **kwargs)

    job = Job(options={"fuse_all_reduce_ops": False}).build()
    paddle.distributed.passes.new_pass("fuse_all_reduce", {"max_memory_size": 8192}).apply(
        [job.main], [job.startup]
    )
    with patch.object(torch.distributed, "all_reduce", Work), patch.object(private, "differentiate", replay):
        job.step(next(batches()))
    last = len(events) - events[::-1].index("gradient")
    early, buckets = events[:last].count("start"), events.count("start")
    assert "wait" not in events[:last] and early >= buckets - 1 > 1 and events.count("wait") == buckets, (
        events
    )
    return f"{early} of {buckets} buckets are under way before the backward pass ends"
