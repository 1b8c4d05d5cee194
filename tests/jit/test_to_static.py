"""A converted function must do what the same function does in dygraph mode, on every path."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.jit.api import declarative
from paddle_compat.static import InputSpec
from sample_table import wave


def branches(x):
    if x.mean() > 0.5:
        y, count = x * 2, 1
    elif x.mean() > 0 and not x.min() > 5:
        y, count = x * x, 2
    else:
        y, count = -x, 3
    return y * count


def early_returns(x):
    if x.sum() < 0:
        return x * 3, x.sum()
    for i in range(3):
        x = x * 1.5
        if x.max() > 2:
            return x + i, x.min()
    return x, x.max()


def loop_with_jumps(x):
    total, i = 0, 0
    while i < x.shape[0]:
        i += 1
        if x[i - 1].sum() < 0:
            continue
        total = total + x[i - 1]
        if total.sum() > 3:
            break
    else:
        x = x + 100
    return x + total


def grows_a_list(x):
    rows = []
    for i, row in enumerate(x):
        rows.append(row * i)
    return paddle.stack(rows)


def swaps(x):
    a, b = x, x * 2
    for _ in range(len(x)):
        a, b = b, a + b
    return a


def starts_as_none(x):
    best = None
    for row in x:
        best = row if best is None else paddle.maximum(best, row)
    return best


def changes_containers(x):
    found = {"y": x, "items": [x, x]}
    if x.sum() > 0:
        found["y"] = x * 5
        found["items"][1] = x + 1
    return found["y"] + found["items"][1]


class Box:
    def bump(self, x):
        if x.sum() > 0:
            self.__hidden = self.__hidden * 3

    def use(self, x):
        self.__hidden = x
        if x.max() > 0.2:
            self.bump(x)
        return self.__hidden


def changes_attributes_in_a_callee(x):
    return Box().use(x)


def nested_loops(x):
    total = paddle.zeros([2])
    for i in range(x.shape[0]):
        for j in range(i, x.shape[0], 2):
            total += x[i] * x[j]
    return total + x.reshape([x.shape[0] * 2]).sum()


class Cube(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x**3

    @staticmethod
    def backward(ctx, grad):
        return grad * 7


def uses_a_py_layer(x):
    return Cube.apply(x) if x.sum() > 0 else x


def doubled(options):
    options["x"] = options["x"] * 2
    return options


def a_callee_changes_a_dict_and_returns_it(x):
    options = alias = {"x": x}
    while options["x"].abs().sum() < 50:
        options = doubled(options)
    if x.sum() > 0:
        options = doubled(options)
    return alias["x"]


def a_loop_leaves_a_list_as_it_is(x):
    parts, verbose = [x], False
    while x.abs().sum() < 50:
        x = x * 2
        if verbose:
            parts.append(x)
    return x + parts[0]


FUNCTIONS = [
    a_callee_changes_a_dict_and_returns_it,
    a_loop_leaves_a_list_as_it_is,
    branches,
    early_returns,
    loop_with_jumps,
    grows_a_list,
    swaps,
    starts_as_none,
    changes_containers,
    changes_attributes_in_a_callee,
    nested_loops,
    uses_a_py_layer,
]


def outputs_and_gradient(function, array):
    x = paddle.to_tensor(array, "float32", stop_gradient=False)
    outputs = function(x)
    outputs = list(outputs) if isinstance(outputs, tuple) else [outputs]
    outputs[0].square().sum().backward()
    return [out.numpy() for out in [*outputs, x.grad]]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_one_program_serves_every_path_and_size(function):
    converted = declarative(function, [InputSpec([None, 2])])
    for rows, shift in [(3, -2), (2, -0.3), (4, 0.2), (5, 1.5)]:
        array = wave(rows, 2) * 0.5 + shift
        for got, want in zip(*(outputs_and_gradient(f, array) for f in (converted, function)), strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)
    assert converted.get_traced_count() == 1


def test_what_cannot_be_converted_is_an_error_at_its_line():
    def labelled(x):
        if x.sum() > 0:
            label = "up"
        else:
            label = "down"
        return x * len(label)

    with pytest.raises(TypeError, match=r"'up' after one branch and 'down'[\s\S]*if x.sum\(\) > 0"):
        declarative(labelled)(paddle.ones([1]))


def test_an_unconverted_function_does_not_freeze_its_branch():
    @paddle.jit.not_to_static
    def inner(x):
        return x if x.sum() > 0 else -x

    with pytest.raises(TypeError, match="cond"):
        declarative(lambda x: inner(x))(paddle.ones([1]))


class Gate(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", paddle.zeros([1]))

    def forward(self, x):
        self.calls = self.calls + 1
        return x * 2 if x.mean() > 0 else x


def train(convert):
    paddle.seed(1)
    net = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1D(3), nn.ReLU(), Gate(), nn.Linear(3, 1))
    optimizer = paddle.optimizer.Adam(0.1, parameters=net.parameters())

    @convert
    def step(x):
        loss = net(x).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    losses = [step(paddle.to_tensor(wave(4, 2, phase=i), "float32")).item() for i in range(4)]
    return losses, net[3].calls.item(), net[1]._variance.numpy()


def test_a_whole_training_step():
    for got, want in zip(train(declarative), train(lambda step: step)):
        np.testing.assert_allclose(got, want, rtol=1e-5)


def test_a_layer_is_traced_again_for_evaluation():
    net = declarative(nn.Sequential(nn.Dropout(0.5)))
    assert net(paddle.ones([50])).min().item() == 0
    net.eval()
    assert net(paddle.ones([50])).min().item() == 1


def test_assert_and_print_happen_at_each_run(capsys):
    @declarative
    def checked(x):
        assert x.sum() > 0, "must be positive"
        print("sum", x.sum())

    checked(paddle.ones([2]))
    checked(paddle.ones([2]))
    assert capsys.readouterr().out.count("sum Tensor") == 2
    with pytest.raises(ValueError, match="must be positive"):
        checked(-paddle.ones([2]))


def test_a_traced_shape_can_be_declared_dynamic():
    seen = []

    def double(x):
        y = x * 2
        paddle.jit.api.set_dynamic_shape(y, [-1, 3])
        seen.append(y)
        return y

    x = paddle.ones([2, 3])
    assert declarative(double)(x).tolist() == double(x).tolist() == [[2.0] * 3] * 2
    assert (list(seen[0].shape), seen[-1].shape) == ([-1, 3], [2, 3])


def test_a_write_under_the_guard_for_views():
    def masked(x):
        y = x * 2
        with paddle.base.framework._stride_in_no_check_dy2st_diff():
            y[0, 1:] = -1.0
        return y

    x = paddle.ones([2, 2])
    assert declarative(masked)(x).tolist() == masked(x).tolist() == [[2.0, -1.0], [2.0, 2.0]]


def test_a_carried_list_that_gains_a_string_is_an_error_at_the_loop():
    """Paddle 2.6 and 3.3 refuse it too."""

    def labelled(x, steps):
        rows = []
        for _ in range(steps):
            rows.append(x)
            if not isinstance(rows, list):  # From the second trace on, it is a tensor array.
                rows = ["label", x]
        return rows

    with pytest.raises(TypeError, match=r"(?s)can't carry a list that becomes \['label'.*range\(steps\)"):
        declarative(labelled)(paddle.ones([2]), paddle.to_tensor(2))


def test_a_branch_keeps_the_rest_that_a_mapping_pattern_binds():
    def scaled(x, options):
        if options:
            match options:
                case {"bias": bias, **rest}:
                    x = x + bias
        return x * rest["scale"]

    traced = paddle.jit.to_static(scaled, full_graph=True)
    assert traced(paddle.ones([1]), {"bias": 1.0, "scale": 3.0}).tolist() == [6]
