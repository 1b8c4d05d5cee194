import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.nn.initializer import Constant
from paddle_compat.static import nn
from sample_table import wave

pytestmark = pytest.mark.usefixtures("static")
X = wave(2, 4, 3, 3).astype("float32")


def image():
    return paddle.static.data("x", [-1, 4, 3, 3])


def run(*fetched, program=None, x=X):
    executor = paddle.static.Executor()
    if program is None:
        executor.run(paddle.static.default_startup_program())
    return executor.run(program, feed={"x": x}, fetch_list=list(fetched))


def parameters():
    return {p.name: list(p.shape) for p in paddle.static.default_main_program().all_parameters()}


def test_conv2d_records_paddles_ops_and_names():
    out = nn.conv2d(image(), 2, 3, param_attr=Constant(1.0), bias_attr=Constant(0.5), act="tanh")
    assert [op.type for op in out.block.ops] == ["conv2d", "elementwise_add", "tanh"]
    assert parameters() == {"conv2d_0.w_0": [2, 4, 3, 3], "conv2d_0.b_0": [2]}
    np.testing.assert_allclose(run(out)[0][:, 1, 0, 0], np.tanh(X.sum((1, 2, 3)) + 0.5), rtol=1e-5)


def test_transposed_filter_size_follows_from_the_output():
    out = nn.conv2d_transpose(image(), 2, output_size=[8, 7], stride=2, bias_attr=False)
    assert (list(out.shape), parameters()) == ([-1, 2, 8, 7], {"conv2d_transpose_0.w_0": [4, 2, 4, 3]})


@pytest.mark.cpu
def test_a_test_clone_of_batch_norm_reads_the_running_statistics():
    out = nn.batch_norm(image(), momentum=0.0, moving_mean_name="mean")
    testing = out.block.program.clone(for_test=True)
    trained, mean = run(out, "mean")
    np.testing.assert_allclose(mean, X.mean((0, 2, 3)), atol=1e-6)
    np.testing.assert_allclose(run(out, program=testing, x=X[:1])[0], trained[:1], atol=1e-5)


@pytest.mark.parametrize(("name", "count"), [("2.4", 2), ("2.6", 0)])
def test_default_parameters_of_instance_and_group_norm(level, name, count):
    level(name)
    x = image()
    by_instance, by_group = run(nn.instance_norm(x), nn.group_norm(x, 4))
    np.testing.assert_allclose(by_instance, by_group, atol=1e-5)
    assert len(parameters()) == count


def test_layer_norm_flattens_its_parameters():
    out = nn.layer_norm(image(), shift=False, begin_norm_axis=2)
    assert parameters() == {"layer_norm_0.w_0": [9]}
    np.testing.assert_allclose(run(out)[0].std((2, 3)), 1, rtol=1e-4)


def test_data_norm_gives_the_batchs_sums_as_gradients():
    x = X.reshape(6, 12)
    out = nn.data_norm(paddle.static.data("x", [-1, 12]), param_attr={"batch_sum": 1e4, "batch_square": 4e4})
    paddle.static.append_backward(out.sum())
    got, count, total = run(out, "dn.batch_size@GRAD", "dn.batch_sum@GRAD", x=x)
    np.testing.assert_allclose(got, (x - 1) / 2, rtol=1e-6)
    np.testing.assert_allclose([count, total], [[6] * 12, x.sum(0)], atol=1e-6)
