"""The names and order of a traced function's inputs and outputs. The values are Paddle 2.4's and 2.6's."""

from collections import OrderedDict

import pytest

import paddle_compat as paddle
from paddle_compat.jit.api import declarative
from paddle_compat.static import InputSpec


class Nested(paddle.nn.Layer):
    def forward(self, d, t):
        return t * 1, OrderedDict(z=d["z"] * 10, b={"y": d["a"][0] * 100, "c": d["a"][1] * 1000})


def one(value):
    return paddle.to_tensor([float(value)])


def specs():
    return [{"z": InputSpec([1]), "a": [InputSpec([1]), InputSpec([1])]}, InputSpec([1])]


@pytest.mark.parametrize("called", [False, True])
def test_a_saved_model_takes_and_gives_a_dicts_items_by_sorted_key(tmp_path, called):
    net = Nested()
    if called:
        declarative(net)({"z": one(1), "a": [one(2), one(3)]}, one(4))
    paddle.jit.save(net, str(tmp_path / "m"), None if called else specs())
    loaded = paddle.jit.load(str(tmp_path / "m"))
    assert [spec.name for spec in loaded._input_spec()] == ["a_0", "a_1", "z", "t"]
    assert [float(x) for x in loaded(one(1), one(2), one(3), one(4))] == [4, 2000, 100, 30]


def test_a_call_keeps_each_value_under_its_key():
    first, rest = declarative(Nested())({"z": one(1), "a": [one(2), one(3)]}, one(4))
    assert list(rest) == ["z", "b"]
    assert [float(x) for x in (first, rest["z"], rest["b"]["y"], rest["b"]["c"])] == [4, 10, 200, 3000]


def test_output_spec_chooses_an_item_of_a_dict(tmp_path):
    net = declarative(Nested(), specs())
    _, rest = net({"z": one(1), "a": [one(2), one(3)]}, one(4))
    paddle.jit.save(net, str(tmp_path / "m"), output_spec=[rest["z"]])
    assert float(paddle.jit.load(str(tmp_path / "m"))(one(1), one(2), one(3), one(4))) == 30


def test_keys_without_an_order_stay_as_given():
    assert float(declarative(lambda d: d["a"] - d[0])({"a": one(5), 0: one(2)})) == 3


def test_a_default_given_by_hand_reuses_the_program():
    scaled = declarative(lambda x, by=2: x * by)
    assert [float(scaled(one(1), *by)) for by in ([], [3], [2])] == [2, 3, 2]
    assert len(scaled.program_cache) == 2
    assert scaled.program_cache.last()[1][0] is scaled.program_cache.concrete_programs()[-1]


@pytest.mark.parametrize(("api", "expected"), [("2.6", [-1, 1]), ("3.3", [1, 3])])
def test_a_loaded_batch_norm_trains_only_before_paddle_3(tmp_path, level, api, expected):
    level(api)
    paddle.jit.save(paddle.nn.BatchNorm1D(1), str(tmp_path / "m"), [InputSpec([None, 1])])
    (layer := paddle.jit.load(str(tmp_path / "m"))).train()
    assert layer(paddle.to_tensor([[1.0], [3.0]])).flatten().tolist() == pytest.approx(expected, 1e-4)
