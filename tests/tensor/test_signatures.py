import inspect
import pickle

import numpy as np
import pytest

import paddle_compat as paddle
import paddle_compat.nn.functional as F
from paddle_compat.tensor import _signatures

X = [[0.0, 1.0], [2.0, 4.0]]


@pytest.mark.parametrize("release", [None, "3.3"])
def test_torchs_spellings(chosen, release):
    chosen(release)
    x = paddle.tensor(X)
    assert F.softmax(input=x, dim=0).tolist() == F.softmax(x, 0).tolist()
    assert paddle.diagonal(x, dim1=0, dim2=1).tolist() == [0.0, 4.0]
    assert paddle.add(input=x, other=x).tolist() == (2 * x).tolist()
    assert paddle.nn.LayerNorm(2, eps=0.5)._epsilon == 0.5
    assert x.view(dtype=paddle.int32).dtype == paddle.int32
    assert paddle.median(input=x).item() == 1.0 and paddle.median(x).item() == 1.5
    with pytest.raises(ValueError, match="both axis and its alias dim"):
        x.sum(axis=0, dim=0)


def test_out_is_filled_wherever_a_release_takes_it():
    out = paddle.empty([2], "complex64")
    assert paddle.fft.fft(paddle.ones([2]), out=out) is out
    assert out.tolist() == [2, 0]


def test_positions_are_the_chosen_releases(chosen):
    x = paddle.to_tensor(X)
    assert F.silu(x, "name") is not x
    chosen("3.3")
    assert F.silu(x, True) is x
    assert paddle.nn.Dropout(0.5, False, 1).axis == 1
    assert list(inspect.signature(F.silu).parameters) == ["x", "inplace", "name"]
    assert paddle.zeros(1, 2, 3, 4).shape == [1, 2, 3, 4]


def test_later_arguments_are_refused_and_hidden(chosen):
    chosen("2.6")
    x = paddle.to_tensor(X)
    for call in (
        lambda: x.sum(dim=0),
        lambda: paddle.add(x, x, alpha=2),
        lambda: paddle.zeros([1], device="cpu"),
        lambda: paddle.nn.LayerNorm(2, eps=0.5),
        lambda: paddle.median(x, 0, False, "min", None),
    ):
        with pytest.raises(TypeError, match=r"Paddle 2\.6"):
            call()
    assert inspect.getfullargspec(F.silu).args == ["x", "name"]
    assert "inplace" not in inspect.signature(F.silu).parameters
    np.testing.assert_allclose(paddle.median(x, 0, False, "name"), [1.0, 2.5])
    assert paddle.nn.Silu()(x).shape == [2, 2]


def test_an_adapted_function_is_one_object_by_every_path():
    assert pickle.loads(pickle.dumps(F.relu)) is F.relu
    assert paddle.sum is paddle.tensor.sum is paddle.Tensor.sum


@pytest.mark.parametrize("release", ["2.4", "3.3"])
def test_every_adapter_has_a_valid_signature(chosen, release):
    chosen(release)
    for adapter in list(_signatures._ADAPTED):
        shown = inspect.signature(adapter)
        assert list(shown.replace().parameters) == list(shown.parameters)


def test_dim_makes_gather_and_scatter_torchs(chosen):
    chosen("3.3")
    x, index = paddle.to_tensor(X), paddle.to_tensor([[1], [0]])
    assert x.gather(dim=1, index=index).tolist() == x.gather(1, index).tolist() == [[1.0], [2.0]]
    assert x.scatter(1, index, value=9.0).tolist() == [[0.0, 9.0], [9.0, 4.0]]
