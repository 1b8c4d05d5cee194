import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.distributed import fleet


def test_collectives_and_data_parallel_on_two_ranks():
    subprocess.run(
        [sys.executable, Path(__file__).parent / "jobs" / "dygraph_training.py"], check=True, timeout=600
    )


def test_one_rank_passes_through():
    layer, x = nn.Linear(2, 2), paddle.ones([1, 2])
    model = paddle.DataParallel(layer)
    paddle.distributed.all_reduce(x)
    np.testing.assert_array_equal(model(x).numpy(), layer(paddle.ones([1, 2])).numpy())
    assert list(model.state_dict()) == ["weight", "bias"]


def test_recompute_runs_twice_with_one_mask():
    x, calls = paddle.ones([100]), []
    x.stop_gradient = False

    def block(value):
        calls.append(1)
        return nn.functional.dropout(value)

    out = fleet.utils.recompute(block, x)
    out.sum().backward()
    np.testing.assert_array_equal(x.grad.numpy(), out.numpy())
    assert len(calls) == 2


def test_degrees_that_are_unsupported_or_do_not_fit():
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"mp_degree": 2}
    job = fleet.Fleet().init(is_collective=True, strategy=strategy)
    with pytest.raises(NotImplementedError, match="mp_degree"):
        job.distributed_model(nn.Linear(1, 1))
    with pytest.raises(ValueError, match="don't multiply to 1 ranks"):
        job.get_hybrid_communicate_group()
