import copy
import pickle

import numpy as np

import paddle_compat as paddle


def integers(values):
    return paddle.to_tensor(values, stop_gradient=False)


def test_arithmetic_and_rearrangements_give_integer_gradients():
    x, y = integers([[1, 2], [3, 4]]), integers([5, 7])
    (x * y - x).reshape([4])[1:].sum().backward()
    assert (x.grad.tolist(), y.grad.tolist(), x.grad.dtype) == ([[0, 6], [4, 6]], [3, 6], paddle.int64)
    x.clear_grad()
    (x.astype("float32") * 2).sum().backward()
    assert x.grad.tolist() == [[2, 2], [2, 2]]


def test_another_function_leaves_no_gradient_rather_than_part_of_it():
    x = integers([1, 2])
    (x + x.cumsum()).sum().backward()
    assert x.grad is None


def test_such_a_tensor_still_indexes_and_can_be_stopped():
    ids, table = integers([2, 0]), paddle.nn.Embedding(3, 2)
    table(ids).sum().backward()
    assert table.weight.grad[:, 0].tolist() == [1, 0, 1]
    assert copy.deepcopy(ids).tolist() == pickle.loads(pickle.dumps(ids._t)).tolist() == [2, 0]
    ids[0] = 1
    ids.stop_gradient = True
    np.testing.assert_array_equal(ids.numpy(), [1, 0])
    assert ids.astype("float32").stop_gradient


def test_sparse_integers_take_gradients_and_divide_as_floats():
    x = integers([[0, 2], [3, 0]]).to_sparse_csr()
    paddle.sparse.multiply(x, x).backward()
    assert x.grad.to_dense().tolist() == [[0, 4], [6, 0]]
    assert paddle.sparse.divide(x, x).dtype == paddle.float32
