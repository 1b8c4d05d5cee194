import copy
import pickle

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.tensor import printing


def matrix():
    return paddle.to_tensor([[1.5, -20.0], [3.0, 4.0]])


def test_conversion_to_python():
    x = matrix()
    assert (x.item(1), x.item(1, 0), len(x), [row.tolist() for row in x]) == (-20, 3, 2, x.tolist())
    assert (int(x[0, 0]), float(x[0, 0]), bool(x[0, 0]), f"{x[0, 0]:.2f}") == (1, 1.5, True, "1.50")
    assert "abc"[paddle.to_tensor(1)] == "b"
    for convert in (bool, float, paddle.Tensor.item):
        with pytest.raises(ValueError, match="one element"):
            convert(x)


def test_a_variable_is_true_until_3_3(static, level):
    x = paddle.static.data("x", [1])
    assert x
    with pytest.warns(UserWarning, match="always true"):
        assert x > 0
    level("3.3")
    with pytest.raises(TypeError, match="no value"):
        bool(x)


def test_to_static_keeps_the_meaning_of_in_place_calls():
    def doubled(x):
        y = x + 0
        y.add_(x)
        return y

    assert paddle.jit.to_static(doubled)(matrix()).tolist() == [[3, -40], [6, 8]]


def test_sizes_and_types():
    x = matrix()
    assert (paddle.shape(x).tolist(), paddle.rank(x).item(), x.numel().item(), x.dim()) == ([2, 2], 2, 4, 2)
    assert (x.is_floating_point(), x.long().is_integer(), x.is_complex()) == (True, True, False)
    assert x.astype("int8").tolist() == [[1, -20], [3, 4]]
    assert x.to("cpu", "float64").dtype == x.new_ones(2, dtype="float64").dtype == paddle.float64
    assert repr(paddle.iinfo(paddle.int8)) == "paddle.iinfo(min=-128, max=127, bits=8, dtype=int8)"
    assert paddle.finfo("float16").eps == np.finfo("float16").eps


def test_set_value_reaches_aliases_and_checks_its_argument():
    x = matrix()
    alias = x.detach()
    x.set_value(np.eye(2, dtype="float32"))
    assert alias.tolist() == [[1, 0], [0, 1]]
    for wrong in (np.eye(2), np.ones(4, "float32")):
        with pytest.raises(AssertionError):
            x.set_value(wrong)


def test_the_holder_writes_to_a_parameter():
    layer = paddle.nn.Linear(2, 2)
    layer.weight.value().get_tensor().set(np.eye(2, dtype="float32"), paddle.CPUPlace())
    np.testing.assert_array_equal(layer(matrix()).numpy(), matrix().numpy())
    assert not layer.weight.stop_gradient


def test_fill_copy_and_resize():
    x = matrix()
    assert x.fill_(2).tolist() == [[2, 2], [2, 2]]
    assert x.copy_(paddle.arange(3), True).tolist() == [0, 1, 2]
    assert x.resize_([2, 2]).tolist() == [[0, 1], [2, 0]]
    assert (x.zero_().numpy().any(), x.inplace_version) == (False, 2)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_duplicate_is_independent(duplicate):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    twin = duplicate(x)
    x.zero_()
    assert (twin.tolist(), twin.stop_gradient) == ([1, 2], False)


@pytest.mark.cpu
def test_text_is_laid_out_as_paddle_does():
    assert repr(matrix()) == (
        "Tensor(shape=[2, 2], dtype=float32, place=Place(cpu), stop_gradient=True,\n"
        "       [[1.50000000, -20.      ],\n"
        "        [ 3.       ,  4.       ]])"
    )
    assert str(paddle.arange(2000)).endswith("[0   , 1   , 2   , ..., 1997, 1998, 1999])")


def test_print_options(monkeypatch):
    monkeypatch.setattr(printing, "_options", printing._Options())
    paddle.set_printoptions(precision=1, sci_mode=True)
    assert str(paddle.to_tensor([12.0])).endswith("[1.2e+01])")


def test_tensors_and_parameters_can_be_declared_by_shape():
    declared = paddle.Tensor(paddle.int32, [2, 3], "count", None, True)
    assert (declared.shape, declared.dtype, declared.name) == ([2, 3], paddle.int32, "count")
    weight = paddle.base.framework.EagerParamBase([2], "float64", name="w", need_clip=False)
    assert (weight.tolist(), weight.dtype, weight.need_clip) == ([0, 0], paddle.float64, False)
    twin = type(weight).from_tensor(weight, trainable=False)
    assert twin.stop_gradient and twin._is_shared_buffer_with(weight)


def test_a_traced_function_can_pass_a_place_on():
    shifted = paddle.jit.to_static(lambda x: x + paddle.ones([1]).to(x.place))
    assert shifted(paddle.ones([1])).item() == 2


def test_private_arithmetic_broadcasts_from_an_axis():
    product = paddle.tensor.math._multiply_with_axis(paddle.ones([2, 3]), paddle.to_tensor([1.0, 2]), axis=0)
    assert product.tolist() == [[1] * 3, [2] * 3]


def test_increment_may_change_a_leaf():
    x = paddle.to_tensor([1.0], stop_gradient=False)
    paddle.increment(x).backward()
    assert (x.item(), x.grad.item()) == (2, 1)


def test_a_plain_tensor_is_on_no_mesh():
    x = paddle.ones([2])
    assert (x.process_mesh, x.placements, x.dist_attr) == (None, None, None)


def test_the_checksum_is_that_of_the_elements_in_order():
    letters = paddle.to_tensor([[97, 99], [98, 100]], "uint8")
    assert letters.T._md5sum() == "e2fc714c4727ee9395f324cd2e7f331f"  # Of b"abcd".
