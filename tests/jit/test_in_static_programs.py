"""Dygraph code that is converted into the user's own static program."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.jit.api import declarative
from paddle_compat.jit.dy2static import convert_to_static


class Magnitude(paddle.nn.Layer):
    def forward(self, x):
        if x.sum() > 0:
            return x
        return -x


@pytest.mark.parametrize("api", ["1.8", "2.4"])
def test_a_layer_that_it_calls_keeps_both_branches(static, level, api):
    level(api)
    x = paddle.static.data("x", [1], "float32")
    y = fluid.dygraph.dygraph_to_static_func(lambda x: Magnitude()(fluid.dygraph.to_variable(x)))(x)
    for value in (2, -2):
        assert fluid.Executor().run(feed={"x": np.float32([value])}, fetch_list=[y])[0] == 2


def test_a_schedule_gives_a_variable(static):
    rate = fluid.dygraph.dygraph_to_static_func(lambda: fluid.dygraph.PiecewiseDecay([5], [0.5, 0.1], 0)())()
    assert fluid.Executor().run(fetch_list=[rate])[0] == 0.5


def test_convert_to_static_rewrites_the_branch(static):
    y = convert_to_static(Magnitude.forward)(None, paddle.full([1], -3.0))
    assert fluid.Executor().run(fetch_list=[y])[0] == 3


def test_to_variable_copies_in_converted_code():
    def write_to_copy(x):
        copy = fluid.dygraph.to_variable(x)
        copy[0] = 5.0
        return x + 0

    assert declarative(write_to_copy)(paddle.zeros([2])).tolist() == [0, 0]


def test_parameters_that_a_layer_makes_belong_to_the_startup_program(static):
    class Projection(paddle.nn.Layer):
        def forward(self, x):
            return fluid.layers.fc(x, 1)

    fluid.dygraph.dygraph_to_static_func(lambda x: Projection()(x))(paddle.static.data("x", [2, 2]))
    ops = fluid.default_startup_program().global_block().ops
    assert [op.output_arg_names for op in ops] == [["fc_0.w_0"], ["fc_0.b_0"]]
