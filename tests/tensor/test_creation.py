import itertools

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import ops
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from sample_table import Sample, check, each, wave

X, ROW = wave(3, 4), wave(3, phase=2.0)

SAMPLES = [
    Sample(paddle.zeros, ((2, 3),), np.zeros((2, 3), "float32")),
    Sample(paddle.ones, (2, 3), np.ones((2, 3), "float32")),
    Sample(paddle.ones, ([2, np.array([3])], "int32"), np.ones((2, 3), "int32")),
    Sample(paddle.full, (np.array([2]), np.array([1.5], "float32")), np.full(2, 1.5, "float32")),
    Sample(paddle.full, ([1], 2**60 + 1, "int64"), np.array([2**60 + 1]), rtol=0),
    Sample(paddle.full_like, (X, 1.7, "int32"), np.ones((3, 4), "int32")),
    Sample(paddle.zeros_like, (X,), np.zeros_like, grad=False),
    Sample(paddle.ones_like, (X,), np.ones_like, grad=False),
    Sample(paddle.arange, (5,), np.arange),
    Sample(paddle.arange, (7, 0, -3), np.arange),
    Sample(paddle.arange, (np.array([3]),), np.arange(3)),
    Sample(paddle.arange, (0, 2, 0.5), np.arange(0, 2, 0.5, "float32")),
    Sample(paddle.range, (1, 2, 0.5), np.array([1, 1.5, 2], "float32")),
    Sample(paddle.linspace, (0, 1, 5, "float64"), np.linspace(0, 1, 5)),
    Sample(paddle.linspace, (0, 10, 4, "int32"), np.array([0, 3, 6, 10], "int32")),
    Sample(paddle.logspace, (0, 3, 4, 2), np.array([1, 2, 4, 8], "float32")),
    Sample(paddle.eye, (2, 3), np.eye(2, 3, dtype="float32")),
    Sample(paddle.diag, (X, 1), np.diag),
    Sample(paddle.diag, (ROW, -1, 5), np.diag(ROW - 5, -1) + 5),
    Sample(paddle.diagflat, (X, 1), np.diagflat),
    Sample(paddle.diag_embed, (X,), np.stack([np.diag(row) for row in X])),
    Sample(paddle.tril, (X, 1), np.tril),
    Sample(paddle.triu, (X, -1), np.triu),
    Sample(paddle.tril_indices, (3, 4, 1), np.array(np.tril_indices(3, 1, 4))),
    Sample(paddle.triu_indices, (3,), np.array(np.triu_indices(3))),
    Sample(paddle.meshgrid, (ROW, X[0]), list(np.meshgrid(ROW, X[0], indexing="ij"))),
    Sample(paddle.meshgrid, ([ROW, X[0]],), list(np.meshgrid(ROW, X[0])), {"indexing": "xy"}),
    Sample(paddle.vander, (ROW, 4), np.vander),
    Sample(paddle.combinations, (ROW,), np.array(list(itertools.combinations(ROW, 2)))),
    Sample(paddle.cartesian_prod, ([ROW, X[0]],), np.array(list(itertools.product(ROW, X[0])))),
    Sample(paddle.assign, (X,), X),
    Sample(paddle.assign, ([0.5, 1.5],), np.array([0.5, 1.5], "float32")),
    Sample(paddle.clone, (X,), X),
    Sample(paddle.cast, (X, "float64"), X),
    Sample(paddle.cast, (3 * X, "int32"), (3 * X).astype("int32")),
    Sample(
        ops.fill_constant_batch_size_like, (X,), np.full((3, 2), 7, "float32"), {"shape": [-1, 2], "value": 7}
    ),
]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


@pytest.mark.parametrize(
    "level, data, want",
    [
        ("2.6", [1.5], paddle.float32),
        ("2.6", [np.int32(1)], paddle.int64),
        ("2.6", 1j, paddle.complex64),
        ("2.6", np.ones(1), paddle.float64),
        ("2.6", np.float64(1), paddle.float64),
        ("2.4", np.float64(1), paddle.float32),
    ],
)
def test_type_of_data(level, data, want):
    with state.changed(level=LEVELS[level]):
        assert paddle.to_tensor(data).dtype == want


def test_to_tensor_copies_and_from_numpy_shares():
    array = np.zeros(1)
    copied, shared = paddle.to_tensor(array), paddle.from_numpy(array)
    array[0] = 1
    assert (copied.numpy()[0], shared.numpy()[0]) == (0, 1)


def test_asarray_copies_only_when_it_must():
    x = paddle.ones([2])
    assert paddle.asarray(x) is x
    with pytest.raises(ValueError, match="copy=False"):
        paddle.asarray(x, dtype="int32", copy=False)


def test_assign_fills_its_output():
    out = paddle.create_tensor("int64")
    assert paddle.assign(np.arange(3), out) is out
    assert out.numpy().tolist() == [0, 1, 2]


def test_paddle_3_keywords():
    x = paddle.empty(size=[2, 1], device="cpu", requires_grad=True)
    assert (x.shape, x.stop_gradient) == ([2, 1], False)


@pytest.mark.parametrize(
    "call",
    [
        lambda: paddle.to_tensor("text"),
        lambda: paddle.to_tensor([None]),
        lambda: paddle.zeros([1.5]),
        lambda: paddle.zeros(paddle.ones([1])),
        lambda: paddle.eye(-1),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(TypeError):
        call()


def test_a_printed_program_names_the_variable_that_supplies_an_attribute():
    with state.changed(static=True):
        rows = paddle.assign(3)
        assert f"num_rows = Var['{rows.name}']" in str(paddle.eye(rows, 2).op)


@pytest.mark.parametrize(("name", "shape"), [("2.5", (3,)), ("2.6", (3, 1))])
def test_a_list_of_one_element_variables(level, static, name, shape):
    level(name)
    one = paddle.ones([1])
    assert (paddle.to_tensor([one, one, [3.0]]).shape, paddle.assign([one, one]).shape) == (shape, (2,))
