import numpy as np

import paddle_compat as paddle
import paddle_compat.incubate.nn.functional as fused
import paddle_compat.nn.functional as F

PROBS = [[0.6, 0.3, 0.1], [0.5, 0.1, 0.4], [0.7, 0.2, 0.1]]


def test_first_choices_are_seated_first_and_the_overflow_gets_no_weight():
    x = paddle.to_tensor([[1.0], [2.0], [3.0]], stop_gradient=False)
    y, weights, rows, offsets, experts = fused.moe_gate_dispatch(x, paddle.to_tensor(PROBS), None, 2, 2, True)
    assert y.flatten().tolist() == [1, 2, 1, 3, 2, 0]
    assert (rows.tolist(), offsets.tolist()) == ([[0, 1, 0], [2, 4, 3]], [3, 5, 6])
    assert experts.tolist() == [[0, 1], [0, 2], [0, 1]]
    fused.moe_combine(y, weights, rows.T).sum().backward()
    np.testing.assert_allclose(x.grad.flatten(), [0.9, 0.9, 0.2], rtol=1e-6)


def test_the_balancing_loss():
    counts = fused.int_bincount(paddle.to_tensor([0, 1, 0, 2, 0, 1]), 0, 3)
    loss, tokens, shares = fused.cal_aux_loss(paddle.to_tensor(PROBS), counts, None, None, 3, False, 2, 1e-6)
    np.testing.assert_allclose([loss, tokens, *shares], [2.4, 3, 1, 2 / 3, 1 / 3], rtol=1e-6)


def test_permuting_and_back():
    x, routes = paddle.to_tensor([[1.0], [2.0]]), paddle.to_tensor([[1, 0], [-1, 1]], "int32")
    probs = paddle.to_tensor([[0.75, 0.25], [0.0, 1.0]])
    rows, rowmap, row_probs, _ = F.moe_permute(x, None, routes, probs, 2, [1, 2], 2)
    assert (rows.flatten().tolist(), rowmap.tolist()) == ([1, 0, 1, 2], [[0, 2], [-1, 3]])
    back, back_probs = F.moe_unpermute(rows, rowmap, routes, row_probs, 2, 2)
    assert (back.tolist(), back_probs.tolist()) == ([[2], [2]], probs.tolist())
