"""Branches, loops and sequences in generated source."""

import numpy as np
import pytest
import torch
from as_source import Applying, assert_same, from_export, from_layer

import paddle_compat as paddle
from paddle_compat import nn


def branching(self, x):
    if x.mean() > 0:
        y = self.a(x).tanh()
    elif paddle.shape(x)[1] > 5:
        y = self.b(x)
    else:
        y = x * 2
    return y + 1


def collecting(self, x):
    state, states = x[:, 0], []
    for step in range(paddle.shape(x)[1]):
        state = self.a(state + x[:, step]).tanh()
        states.append(state)
    return paddle.stack(states, 1)


def swapping(self, x):
    a, b = x[:, 0], x[:, 0] * 2
    for _ in range(paddle.shape(x)[1]):
        a, b = b, a
    return a, self.a(b)


def nested(self, x):
    total, step = x[:, 0], paddle.zeros([], "int64")
    while step < paddle.shape(x)[1]:
        inner = paddle.zeros([], "int64")
        while inner < step % 3:
            total, inner = self.a(total).tanh() + x[:, inner], inner + 1
        step += 1
        if total.mean() > 0.6:
            break
    return total, step


def keeping_the_old_list(self, x):
    items = paddle.tensor.create_array("float32", [x[:, 0]])
    first = paddle.stack(items)
    for step in range(paddle.shape(x)[1]):
        paddle.tensor.array_write(x[:, step], paddle.tensor.array_length(items), items)
    return first, paddle.concat(items)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (branching, ["if x.mean() > 0.0:", "else:"]),
        (collecting, ["while step < ", ".append("]),
        (swapping, ["while "]),
        (nested, ["while "]),
        (keeping_the_old_list, ["while "]),
    ],
)
@pytest.mark.parametrize("route", ["live", "2.6", "3.3"])
def test_control_flow_is_pythons(function, words, route, tmp_path, level):
    layer = Applying(function, a=nn.Linear(4, 4), b=nn.Linear(4, 4))
    if route == "live":
        text, module = from_layer(layer, [None, None, 4], tmp_path)
    else:
        level(route)
        paddle.jit.save(layer, str(tmp_path / "net"), [paddle.static.InputSpec([None, None, 4], name="x")])
        text, module = from_export(tmp_path / "net", tmp_path / "out")
    assert [word for word in words if word not in text] == [] and text.count("\ndef ") == 1
    for length, shift in ((1, 1.0), (4, -1.0), (7, -0.3), (6, 0.0)):
        assert_same(layer, module, torch.randn(2, length, 4) + shift)


def test_sequences_come_and_go_as_values_and_lengths(tmp_path, level):
    level("1.8")
    paddle.enable_static()
    from paddle_compat import fluid

    words = fluid.data("words", [None, 1], "int64", lod_level=1)
    hidden = fluid.layers.dynamic_gru(fluid.layers.fc(fluid.layers.embedding(words, [50, 4]), 9), 3)
    results = [fluid.layers.sequence_pool(hidden * 2, "sum"), fluid.layers.sequence_reverse(hidden)]
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    fluid.io.save_inference_model(str(tmp_path / "net"), ["words"], results, executor)
    ids = np.arange(6).reshape(6, 1)
    wanted = executor.run(
        feed={"words": fluid.create_lod_tensor(ids, [[2, 4]], fluid.CPUPlace())},
        fetch_list=results,
        return_numpy=False,
    )
    text, module = from_export(tmp_path / "net", tmp_path / "out")
    assert "def forward(self, words: Tensor, words_lengths: Tensor)" in " ".join(text.split()).replace(
        "( ", "("
    ).replace(" )", ")")
    pooled, reversed_, lengths = module(torch.from_numpy(ids), torch.tensor([2, 4]))
    assert lengths.tolist() == [2, 4]
    for ours, theirs in zip((pooled, reversed_), wanted):
        np.testing.assert_allclose(ours.detach(), np.array(theirs), atol=1e-6)
    pooled.sum().backward()
    assert all(x.grad is not None for x in module.parameters())
