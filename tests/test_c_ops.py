"""`_C_ops` and `_legacy_C_ops`. The expected values are those of Paddle 2.6.2 and 3.3.1."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import _C_ops
from paddle_compat._core.op_table import TABLE
from paddle_compat._core.signatures import kernel, rows
from paddle_compat._graph.binding import bind

X = np.array([[1, -2]], "float32")
T = paddle.to_tensor


def test_c_ops_by_position():
    x = paddle.to_tensor(X)
    assert paddle._C_ops.matmul(x, x, False, True).tolist() == [[5]]
    assert paddle._C_ops.sum(x, [1], None, True).tolist() == [[-1]]
    assert paddle._C_ops.ones([2], paddle.int32, paddle.CPUPlace()).tolist() == [1, 1]
    assert paddle._C_ops.scale_(x, 2.0, 1.0, True) is x and x.tolist() == [[3, -3]]
    with pytest.raises(TypeError, match="3 arguments"):
        paddle._C_ops.add(x, x, x)
    assert not hasattr(paddle._C_ops, "nothing")


def test_legacy_c_ops_by_pairs():
    x = paddle.to_tensor(X)
    for module in (paddle._legacy_C_ops, paddle._C_ops):
        assert module.matmul_v2(x, x, "trans_y", True).tolist() == [[5]]
        assert module.softmax(x * 0).tolist() == [[0.5, 0.5]]
    out, _ = paddle._legacy_C_ops.reshape2(x, None, "shape", [2])
    assert out.shape == [2]
    paddle._legacy_C_ops.fill_constant(out, "shape", [2], "value", 7.0, "dtype", paddle.float32)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize(
    ("release", "call", "expected", "dtype"),
    [
        ("2.6", lambda: _C_ops.divide(T([7]), T([2])), [3], "int64"),
        ("3.3", lambda: _C_ops.divide(T([7]), T([2])), [3.5], "float32"),
        ("2.4", lambda: _C_ops.floor_divide(T([-7]), T([2])), [-3], "int64"),
        ("3.3", lambda: _C_ops.floor_divide(T([-7]), T([2])), [-4], "int64"),
        ("3.3", lambda: _C_ops.trunc_divide(T([-7.0]), T([2.0])), [-3], "float32"),
        ("2.6", lambda: _C_ops.round(T([0.5, 2.5])), [1, 3], "float32"),
        ("3.3", lambda: _C_ops.round(T([0.5, 2.5]), 0), [0, 2], "float32"),
        ("3.3", lambda: _C_ops.sum(T([[1, 2]], "int32"), [], None, False), 3, "int64"),
        ("3.3", lambda: _C_ops.sum(T(X), axis=None), -1, "float32"),
        ("3.3", lambda: _C_ops.cumprod(T([2.0, 3, 4]), 0, True, True), [12, 4, 1], "float32"),
        ("3.3", lambda: _C_ops.variance(T([1.0, 3]), [0], False), 1, "float32"),
        ("3.3", lambda: _C_ops.var(T([1.0, 3]), [0], False, True, 1), 2, "float32"),
        ("3.3", lambda: _C_ops.shape64(T(X)), [1, 2], "int64"),
        ("2.6", lambda: _C_ops.unique(T([3, 1, 3]), False, False, False, [], "int64")[0], [1, 3], "int64"),
        ("2.6", lambda: _C_ops.strided_slice(T([1, 2, 3]), [0], [2], [-1], [-1]), [3, 2, 1], "int64"),
        ("3.3", lambda: _C_ops.strided_slice(T([1, 2, 3]), [0], [2], [-1], [-1]), [], "int64"),
        (
            "3.3",
            lambda: _C_ops.range_v2(T([0.0]), T([1.0]), T([0.5]), "float32", None),
            [0, 0.5, 1],
            "float32",
        ),
        ("3.3", lambda: _C_ops.linear(T(X), T([[1.0], [2.0]]), T([0.5])), [[-2.5]], "float32"),
        (
            "2.4",
            lambda: _C_ops.final_state_full([1], "inf", paddle.float32, paddle.CPUPlace()),
            [np.inf],
            "float32",
        ),
    ],
)
def test_a_kernel_gives_the_results_of_its_level(release, call, expected, dtype, level):
    level(release)
    assert (call().tolist(), call().numpy().dtype) == (expected, dtype)


def test_a_kernel_takes_the_arguments_of_its_level(level):
    level("3.3")
    assert _C_ops.argsort(T([2.0, 1, 1]), -1, False, True)[1].tolist() == [1, 2, 0]
    level("2.6")
    assert _C_ops.argsort(T([2.0, 1, 1]), -1, True)[1].tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match="has no y"):
        _C_ops.add(T(X))


def test_further_arguments_are_a_later_releases_or_are_passed_over(level):
    level("2.6")
    assert _C_ops.cumprod(T([2.0, 3, 4]), 0, True, False).tolist() == [1, 2, 6]
    assert _C_ops.relu(T(X), 1).tolist() == [[1, 0]]


def test_an_option_that_we_lack_is_named(level):
    level("3.3")
    with pytest.raises(NotImplementedError, match="adaptive"):
        _C_ops.lp_pool2d(paddle.ones([1, 1, 2, 2]), [2, 2], adaptive=True, norm_type=2.0)


def test_results_that_only_a_backward_pass_reads_can_be_unpacked(level):
    level("3.3")
    out, (_, _), (_, _) = _C_ops.einsum([T(X), T(X)], "ij,ij->i")
    assert out.tolist() == [5]


def test_an_update_leaves_each_result_in_its_own_argument():
    param, square, moment = T([1.0]), T([0.0]), T([0.0])
    _C_ops.rmsprop_(param, square, T([2.0]), moment, T([0.1]), None, None, 0.0, 0.75, 0.0, False, False)
    np.testing.assert_allclose([param.item(), square.item(), moment.item()], [0.8, 1.0, 0.2], rtol=1e-6)


def test_a_kernel_writes_to_the_argument_that_it_names():
    target = paddle.zeros([1, 2])
    assert _C_ops.assign_out_(T(X), target) is target and target.tolist() == X.tolist()


def test_a_users_op_is_a_kernel_too(monkeypatch):
    monkeypatch.setitem(TABLE, "shifted", None)
    del TABLE["shifted"]
    paddle.register_op("shifted", "X -> Out")(lambda x, *, by=1.0: x + by)
    assert _C_ops.shifted(T(X), 2.0).tolist() == [[3, 0]]
    assert _C_ops.shifted(T(X)).tolist() == [[2, -1]]


@pytest.mark.parametrize(
    ("form", "release"), [("call", "2.4"), ("call", "2.6"), ("call", "3.3"), ("pir", "3.3")]
)
def test_no_two_arguments_or_results_share_a_slot(form, release):
    for binding in filter(None, (bind(kernel(name, form, release)) for name in rows(form, release))):
        for pairs in (binding.inputs, binding.outputs):
            assert len(set(pairs.values())) == len(pairs), binding.kernel.name


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(-3, 3), min_size=1, max_size=5), st.booleans(), st.booleans())
def test_a_running_product_may_be_exclusive_or_reversed(values, exclusive, reverse):
    ordered = values[::-1] if reverse else values
    expected = [int(np.prod(ordered[: i + (not exclusive)])) for i in range(len(values))]
    got = paddle.ops.cumprod(T(values), dim=0, exclusive=exclusive, reverse=reverse).tolist()
    assert (got[::-1] if reverse else got) == expected


def test_a_composed_kernel_takes_an_argument_that_is_a_python_keyword():
    x = paddle.zeros([200], "int64")
    _C_ops.random_(x, 3, 6)
    assert set(x.tolist()) == {3, 4, 5}
