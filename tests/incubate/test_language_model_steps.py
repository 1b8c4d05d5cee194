import numpy as np
import pytest

import paddle_compat as paddle
import paddle_compat.incubate.nn.functional as fused
import paddle_compat.nn.functional as F
from paddle_compat.distributed.fleet.utils import timer_helper

X = np.random.RandomState(0).randn(3, 4).astype("float32")


def test_the_gradients_by_hand_are_autograds():
    table, ids = paddle.to_tensor(X, stop_gradient=False), paddle.to_tensor([2, 0, 2])
    logits, labels = F.embedding(ids, table), paddle.to_tensor([[1], [-100], [3]])
    F.cross_entropy(logits, labels, reduction="sum").backward()
    grad = fused.cross_entropy_with_softmax_bwd_w_downcast(
        labels, F.softmax(logits.detach()), paddle.ones([3, 1])
    )
    fused.embedding_grad_add_to_(ids, total := paddle.zeros([3, 4]), grad)
    np.testing.assert_allclose(total, table.grad, atol=1e-2)


def test_fast_ln_gives_its_statistics():
    out, mean, inverse = fused.fast_ln(paddle.to_tensor(X), paddle.ones([4]), paddle.zeros([4]))
    np.testing.assert_allclose(out, (X - mean.numpy()[:, None]) * inverse.numpy()[:, None], atol=1e-5)


def test_a_quarter_turn_of_the_last_features():
    x, cos = paddle.arange(6.0).reshape([1, 1, 1, 6]), paddle.zeros([1, 1, 1, 4])
    assert fused.fused_partial_rope(x, cos, cos + 1).flatten().tolist() == [0, 1, -3, -5, 2, 4]


def test_a_product_of_float8_matrices():
    x = paddle.to_tensor([[1.0, -2.0]]).astype("float8_e4m3fn")
    out = paddle.linalg.fp8_fp8_half_gemm_fused(x, x, True, scale=0.5, act="relu")
    assert out.dtype == paddle.float16 and out.tolist() == [[0.5, 0], [0, 2]]


def test_a_timer_adds_up_its_runs(monkeypatch):
    timer, clock = timer_helper.Timers()("step"), iter([1.0, 3.0, 10.0, 14.0])
    monkeypatch.setattr(timer_helper, "time", type("Clock", (), {"time": clock.__next__}))
    for _ in range(2):
        timer.start()
        timer.stop()
    assert (timer.elapsed(), timer.elapsed()) == (6.0, 0.0)
    with pytest.raises(ValueError, match="not running"):
        timer.stop()
