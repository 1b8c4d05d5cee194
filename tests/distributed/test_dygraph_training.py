import subprocess
import sys
from pathlib import Path

import numpy as np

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
