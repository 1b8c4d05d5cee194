import copy
import io
import math
import pickle

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat._core import scalar_array

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def as_on_a_new_numpy(monkeypatch):
    monkeypatch.setattr(scalar_array, "NUMPY_REFUSES", True)


@pytest.fixture
def loss(level):
    level("2.4")
    return paddle.to_tensor([2.0, 3.0]).mean().numpy()


def test_a_loss_converts_to_a_number(loss):
    assert loss.shape == (1,) and isinstance(loss, np.ndarray)
    assert (float(loss), int(loss), complex(loss), math.isnan(loss)) == (2.5, 2, 2.5 + 0j, False)
    assert "%.2f %d" % (loss, loss) == "2.50 2"  # noqa: UP031
    assert float(paddle.ones([1, 1]).numpy()) == 1


def test_a_running_total_converts_too(loss):
    total = 0.0
    for _ in range(3):
        total += loss
    total /= 2
    assert float(total) == 3.75 and float(np.sqrt(loss * 10)) == 5
    assert float(np.zeros(1) + loss) == float(copy.deepcopy(loss)) == float(loss.astype("float64")) == 2.5


def test_a_fetch_converts(static):
    mean = fluid.layers.mean(fluid.data("x", [2]))
    (value,) = fluid.Executor().run(feed={"x": np.array([1, 2], "float32")}, fetch_list=[mean])
    assert value.shape == (1,) and float(value) == 1.5


def test_everything_else_is_plain(loss, level):
    assert {type(x) for x in (loss[0], loss.mean(), np.sum(loss), loss.max())} == {np.float32}
    arrays = loss * np.ones(3), np.concatenate([loss, loss]), np.array([loss, loss]), np.asarray(loss)
    level("2.6")
    arrays += paddle.ones([2]).numpy(), paddle.ones([]).numpy(), paddle.ones([0]).numpy()
    assert {type(x) for x in arrays} == {np.ndarray}
    assert (repr(loss), str(loss)) == ("array([2.5], dtype=float32)", "[2.5]")
    with pytest.raises(TypeError):
        float(loss.repeat(2))


def test_an_older_numpy_gets_a_plain_array(monkeypatch):
    monkeypatch.setattr(scalar_array, "NUMPY_REFUSES", False)
    assert type(paddle.ones([1]).numpy()) is np.ndarray


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_holds_a_plain_array(loss, protocol):
    assert pickle.dumps(loss, protocol) == pickle.dumps(np.array(loss), protocol)


def test_a_checkpoint_holds_a_plain_array(loss):
    file = io.BytesIO()
    paddle.save({"best": loss, "history": [loss]}, file)
    assert b"ScalarArray" not in file.getvalue()
    assert type(pickle.loads(file.getvalue())["history"][0]) is np.ndarray
