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


def partial_dispatch(use_pad, start, end, reverse=False):
    x, weights = paddle.to_tensor([[1.0], [2.0], [3.0]]), paddle.ones([3, 2])
    experts = paddle.to_tensor([[0, 1], [0, 1], [1, 0]], "int32")
    results = fused.moe_gate_dispatch_partial_nosoftmaxtopk(
        x, weights, experts, 2, 2, 3, use_pad, start, end, reverse
    )
    return [results[0].flatten().tolist(), *(item.tolist() for item in results[1:])]


def test_a_range_of_experts_gets_its_rows_in_the_tokens_order():
    y, weights, rows, tokens, counts, local_counts = partial_dispatch(False, 1, 3)
    assert (y, tokens, counts, local_counts) == ([1, 3], [0, 2], [3, 3, 0], [0, 2, 0])
    assert (weights, rows) == ([[0, 1], [0, 0], [1, 0]], [[0, 0, 1], [0, 0, 0]])
    y, _, _, tokens, _, local_counts = partial_dispatch(True, 1, 3)
    assert (y, tokens, local_counts) == ([1, 3, 0, 0], [0, 2, 3, 3], [0, 3, 0])
    assert partial_dispatch(False, 0, 2, reverse=True)[0] == [2, 3, 1, 2]
    assert partial_dispatch(False, 2, 3)[::3] == [[0], 3]


def test_the_ranks_parts_add_up_to_the_whole_mixture():
    paddle.seed(0)
    x, probs = paddle.randn([9, 2]), F.softmax(paddle.randn([9, 4]))
    x.stop_gradient = probs.stop_gradient = False
    y, weights, rows, *_ = fused.moe_gate_dispatch(x, probs, None, 2, 4, True)
    whole, parts = fused.moe_combine(y * y, weights, rows.T), 0
    for start in (0, 2):
        y, weights, rows, *_ = fused.moe_gate_dispatch_partial_nosoftmaxtopk(
            x, *probs.topk(2), 2, 4, 4, False, start, start + 2, False
        )
        parts += fused.moe_combine(y * y, weights, rows.T)
    for got, want in zip(*([out, *paddle.grad(out, [x, probs])] for out in (parts, whole))):
        np.testing.assert_allclose(got, want, atol=1e-6)


def test_rows_laid_out_by_rank():
    x = paddle.to_tensor([[1.0], [2.0], [3.0], [4.0]])
    y, *_ = fused.moe_gate_dispatch_permute(x, paddle.eye(4), None, 1, 1, 2)
    assert (y.shape, y.flatten().tolist()) == ([2, 2, 1, 1], [1, 3, 2, 4])


def test_the_backward_kernel_of_combining():
    paddle.seed(0)
    x, weights, seed = paddle.randn([4, 3]), paddle.randn([2, 2]), paddle.randn([2, 3])
    x.stop_gradient = weights.stop_gradient = False
    rows = paddle.to_tensor([[3, 0], [1, 0]], "int32")
    want = paddle.grad(fused.moe_combine(x, weights, rows), [x, weights], seed)
    x_grad, weights_grad = paddle._C_ops.moe_combine_grad(x, weights, rows, seed)
    np.testing.assert_allclose(x_grad, want[0], atol=1e-6)
    np.testing.assert_allclose(weights_grad.sum(-1), want[1], atol=1e-6)
