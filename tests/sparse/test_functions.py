from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import sparse


def holed(seed, *shape):
    random = np.random.RandomState(seed)
    return random.randn(*shape) * (random.rand(*shape) < 0.4)


def stored(array, is_csr):
    dense = paddle.to_tensor(array, stop_gradient=False)
    return dense.to_sparse_csr() if is_csr else dense.to_sparse_coo(array.ndim)


Y = paddle.to_tensor(holed(1, 2, 4, 3) + 1, place="cpu")
PAIRS = {
    "tanh": (sparse.tanh, paddle.tanh),
    "transpose": (lambda x: sparse.transpose(x, [2, 0, 1]), lambda x: x.transpose([2, 0, 1])),
    "reshape": (lambda x: sparse.reshape(x, [-1, 6]), lambda x: x.reshape([-1, 6])),
    "slice": (lambda x: sparse.slice(x, [2, 1], [1, 0], [9, -1]), lambda x: x[:, :-1, 1:]),
    "sum": (lambda x: sparse.sum(x, -1, keepdim=True), lambda x: x.sum(-1, keepdim=True)),
    "arithmetic": (lambda x: x * x - x / 2 + x, lambda x: x * x - x / 2 + x),
    "matmul": (lambda x: sparse.matmul(x, Y), lambda x: x @ Y),
    "sparse matmul": (lambda x: x @ sparse.transpose(x, [0, 2, 1]), lambda x: x @ x.transpose([0, 2, 1])),
}


@pytest.mark.cpu
@pytest.mark.parametrize("name", PAIRS)
@given(st.integers(0, 1000), st.booleans())
def test_values_and_gradients_are_those_of_the_dense_function(name, seed, is_csr):
    array = holed(seed, 2, 3, 4) * (seed > 0)
    x, dense = stored(array, is_csr), paddle.to_tensor(array, stop_gradient=False)
    got, want = PAIRS[name][0](x).to_dense(), PAIRS[name][1](dense)
    np.testing.assert_allclose(got.numpy(), want.numpy(), atol=1e-12)
    got.square().sum().backward()
    want.square().sum().backward()
    np.testing.assert_allclose(x.grad.to_dense().numpy(), dense.grad.numpy() * (array != 0), atol=1e-12)


def test_a_batch_of_csr_matrices_may_differ_in_count():
    parts = [0, 1, 2, 0, 0, 1], [2, 0, 1], [1.0, 2.0, 3.0]
    x = sparse.sparse_csr_tensor(*parts, [2, 2, 3])
    assert x.to_dense().tolist() == [[[0, 0, 1], [2, 0, 0]], [[0, 0, 0], [0, 3, 0]]]
    again = x.to_dense().to_sparse_csr()
    assert (again.crows().tolist(), again.cols().tolist(), again.values().tolist()) == parts


def test_repeated_positions_add_up_and_keep_their_order_in_the_gradient():
    x = sparse.sparse_coo_tensor([[2, 0, 2]], [1.0, 2.0, 3.0], stop_gradient=False)
    assert (x.is_coalesced(), x.coalesce().values().tolist()) == (False, [2, 4])
    (x.to_dense() * paddle.arange(3.0)).sum().backward()
    assert x.grad.values().tolist() == [2, 0, 2]


def test_a_masked_product_and_a_low_rank_one():
    x, mask = holed(2, 6, 2) + 1, holed(3, 6, 6)
    dense = paddle.to_tensor(x)
    got = sparse.masked_matmul(dense, dense.t(), stored(mask, True)).to_dense()
    np.testing.assert_allclose(got.numpy(), x @ x.T * (mask != 0))
    u, s, v = sparse.pca_lowrank(stored(mask, False), 6)
    np.testing.assert_allclose((u * s @ v.t()).numpy(), mask - mask.mean(0), atol=1e-10)


def test_bad_parts_and_dense_functions_are_refused():
    with pytest.raises(ValueError, match="doesn't hold"):
        sparse.sparse_coo_tensor([[0], [5]], [1.0], [9, 2])
    with pytest.raises(ValueError, match="crows must rise"):
        sparse.sparse_csr_tensor([0, 2, 1], [0], [1.0], [2, 2])
    with pytest.raises(TypeError, match="to_dense"):
        paddle.exp(sparse.sparse_coo_tensor([[0]], [1.0]))


POSITIONS = st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 2**20 - 1, 2**20])] * 3), max_size=8)


@given(POSITIONS, POSITIONS, st.booleans(), st.sampled_from(["int32", "int64"]))
def test_a_sum_has_each_position_once_and_in_order(left, right, are_sorted, index_type):
    operands, wanted = [], Counter()
    for positions in (left, right):
        positions = sorted(set(positions)) if are_sorted else positions
        values = np.arange(1.0, len(positions) + 1)
        indices = np.array(positions, index_type).reshape(-1, 3).T
        operands.append(sparse.sparse_coo_tensor(indices, values, [2**20 + 1] * 3))
        for position, value in zip(positions, values):
            wanted[position] += value
    out = sparse.add(*operands)
    assert list(zip(map(tuple, out.indices().numpy().T), out.values().tolist())) == sorted(wanted.items())
    assert out.indices().dtype == operands[0].indices().dtype


def test_a_sum_at_the_same_positions_keeps_them_as_they_are():
    x = sparse.sparse_coo_tensor([[1, 0, 0], [1, 1, 1]], [1.0, 2.0, 3.0], [3, 3])
    out = sparse.add(x, x * 10.0)
    assert (out.indices().tolist(), out.values().tolist()) == ([[1, 0, 0], [1, 1, 1]], [11, 22, 33])
