"""A base for tests that train one network under different build strategies, and compare the losses."""

import unittest
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import static
from .._core.place import CPUPlace, CUDAPlace
from .._core.random import seed
from ..fluid.core import DeviceType
from ..fluid.optimizer import Adam

__all__ = ["DeviceType", "TestParallelExecutorBase"]

#: Keyword arguments that aren't named as their BuildStrategy options are.
_RENAMED = {"use_ir_memory_optimize": "memory_optimize"}


class TestParallelExecutorBase(unittest.TestCase):
    @classmethod
    def check_network_convergence(
        cls,
        method: Callable[..., Any],
        use_device: Any = DeviceType.CUDA,
        iter: int = 5,
        batch_size: int | None = None,
        feed_dict: Any = None,
        feed_data_reader: Any = None,
        get_data_from_feeder: Callable[[], Any] | None = None,
        use_parallel_executor: bool = True,
        use_reduce: bool = False,
        *,
        optimizer: Callable[[], Any] | None = Adam,
        use_fast_executor: bool = False,
        **options: bool,
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Train from seed 0 for `iter + 2` steps. Fusions are off unless `options` turns them on.

        Returns each replica's first loss, its last, and the area under the curve of their mean.
        """
        if use_device not in (DeviceType.CPU, DeviceType.CUDA):
            raise ValueError(f"The device {use_device!r} is not supported.")
        seed(0)
        main, startup = static.Program(), static.Program()
        with static.program_guard(main, startup):
            loss = method(use_feed=feed_dict is not None)
            if optimizer:
                optimizer().minimize(loss)
            feed = get_data_from_feeder() if get_data_from_feeder else feed_dict
        executor = static.Executor(CUDAPlace(0) if use_device == DeviceType.CUDA else CPUPlace())
        executor.run(startup)

        strategy = static.BuildStrategy()
        strategy.reduce_strategy = strategy.ReduceStrategy(use_reduce)
        for name, value in ({"fuse_all_reduce_ops": False} | options).items():
            setattr(strategy, _RENAMED.get(name, name), value)
        program: Any = main
        if use_parallel_executor:
            program = static.CompiledProgram(main).with_data_parallel(loss.name, strategy)
        losses = [
            executor.run(
                program, feed_data_reader.get_next(executor, program) if feed_data_reader else feed, [loss]
            )[0]
            for _ in range(iter + 2)
        ]
        means = [float(step.mean()) for step in losses]
        if np.isnan(means).any():
            raise AssertionError(f"The loss became NaN: {means}.")
        return losses[0], losses[-1], sum(means) - (means[0] + means[-1]) / 2

    @classmethod
    def check_pass_conflict(
        cls, method: Callable[..., Any], use_device: Any = DeviceType.CUDA, **options: Any
    ) -> None:
        """Check that the network trains with these options together."""
        cls.check_network_convergence(method, use_device, iter=0, **options)
