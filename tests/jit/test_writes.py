"""An exported model does what its dygraph form does, with writes, views and branches."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state

VIEWS = [
    lambda x: x[:1],
    lambda x: x[-1][None],
    lambda x: x[:, ::2],
    lambda x: x[:, -2:],
    lambda x: x[:, ::-1],
    lambda x: x.transpose([1, 0]),
    lambda x: x.reshape([1, -1]),
    lambda x: x[...],
    lambda x: x.detach(),
    lambda x: x * 2,
]


def divide_part(x, v):
    x[:, :2] /= 4.0


def set_masked(x, v):
    x[x < 0] = 0.5


def set_first(x, v):
    x[0] = v


WRITES = [divide_part, set_masked, set_first, lambda x, v: x.add_(v), lambda x, v: x.clip_(-0.4, 0.7)]
STEPS = st.tuples(st.sampled_from(["view", "write", "branch"]), *[st.integers(0, 29)] * 3)


class Steps(paddle.nn.Layer):
    def __init__(self, steps):
        super().__init__()
        self.steps = steps

    def forward(self, x):
        held = [x]
        for kind, which, other, choice in self.steps:
            target, value = held[which % len(held)], held[other % len(held)].sin().sum()
            write = WRITES[choice % len(WRITES)]
            if kind == "view":
                held.append(VIEWS[choice % len(VIEWS)](target))
            elif kind == "write":
                write(target, value)
            elif value > 0.123:
                write(target, value)
            else:
                target.scale_(-2.0)
        return paddle.concat([x.flatten() for x in held])


@settings(max_examples=40)
@given(st.lists(STEPS, min_size=2, max_size=7), st.sampled_from(["2.5", "2.6", "3.3"]))
def test_an_export_equals_its_dygraph_model(tmp_path_factory, steps, level):
    path, net = str(tmp_path_factory.mktemp("export") / "net"), Steps(steps)
    with state.changed(level=LEVELS[level]):
        paddle.jit.save(net, path, [paddle.static.InputSpec([None, 3], "float64")])
        loaded = paddle.jit.load(path)
        for data in np.linspace(-1, 1.7, 6).reshape(2, 3), np.linspace(0.3, -2, 9).reshape(3, 3):
            got, wanted = (model(paddle.to_tensor(data)).numpy() for model in (loaded, net))
            np.testing.assert_allclose(got, wanted, atol=1e-6)


def scaled_and_masked(x):
    x[:, :2] /= 255.0
    x[x < 0] = 0.0
    return x.sum(axis=1)


def overwritten(x):
    paddle.assign(paddle.ones([1, 3]), x)
    return x.sum(axis=1)


def rows_in_a_loop(x):
    first = x[0]
    for i in range(paddle.shape(x)[0]):
        x[i].scale_(0.5)
        x[i][2] = first[0] / -127.5 - 378.5
    return first.sum(axis=0, keepdim=True)


@pytest.mark.parametrize("function", [scaled_and_masked, overwritten, rows_in_a_loop])
def test_an_export_keeps_writes_to_its_input(tmp_path, function):
    paddle.jit.save(function, str(tmp_path / "f"), [paddle.static.InputSpec([None, 3])])
    assert paddle.jit.load(str(tmp_path / "f"))(paddle.to_tensor([[255.0, 510, -4]])).tolist() == [3]


@pytest.mark.parametrize("name", ["2.4", "2.5"])
def test_a_view_by_a_tensors_value_can_be_reshaped(name, level):
    level(name)

    def picked(x, i):
        return x[0][i], x[i].reshape([-1]), x[1:].reshape([i + 3, -1])

    x = paddle.arange(12, dtype="float32").reshape([3, 4])
    results = paddle.jit.to_static(picked)(x, paddle.to_tensor([1]))
    assert [y.tolist() for y in results] == [[1], [4, 5, 6, 7], [[4, 5], [6, 7], [8, 9], [10, 11]]]
