import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.fluid import dygraph as D


def wave(*shape):
    return np.sin(1.0 + 1.7 * np.arange(np.prod(shape))).astype("float32").reshape(shape)


EDGES = np.array([[[1, 2], [1, 3], [1, 4], [3, 5], [0, 0]]], "int32")
#: Each layer with its inputs. A tuple is the shape of a wave.
CALLS = {
    "linear": (lambda: D.Linear(3, 2, act="tanh"), (2, 3)),
    "conv2d": (lambda: D.Conv2D(2, 4, 2, 2, 1, groups=2, act="relu"), (1, 2, 4, 4)),
    "conv3d": (lambda: D.Conv3D(1, 2, 2), (1, 1, 3, 3, 3)),
    "conv2d_transpose": (lambda: D.Conv2DTranspose(2, 1, 3, 6, 1, 2), (1, 2, 3, 3)),
    "conv3d_transpose": (lambda: D.Conv3DTranspose(1, 2, 2, 1, 2), (1, 1, 3, 3, 3)),
    "pool": (lambda: D.Pool2D(2, "avg", 2, 1, exclusive=False), (1, 1, 4, 4)),
    "layer_norm": (lambda: D.LayerNorm([2, 3], shift=False, act="tanh"), (2, 2, 3)),
    "instance_norm": (lambda: D.InstanceNorm(2), (1, 2, 2, 2)),
    "group_norm": (lambda: D.GroupNorm(4, 2, bias_attr=fluid.ParamAttr()), (1, 4, 2, 2)),
    "prelu": (lambda: D.PRelu("channel", 2), (1, 2, 2, 2)),
    "bilinear": (lambda: D.BilinearTensorProduct(2, 3, 2), (2, 2), (2, 3)),
    "embedding": (lambda: D.Embedding([4, 2], padding_idx=-1), np.array([[3], [1]])),
    "gru_unit": (lambda: D.GRUUnit(6), (2, 6), (2, 2)),
    "gru": (lambda: D.GRUCell(2, 3, dtype="float32"), (2, 3), (2, 2)),
    "gru_joined": (lambda: D.GRUCell(2, 3, use_cudnn_impl=False, dtype="float32"), (2, 3), (2, 2)),
    "lstm": (lambda: D.LSTMCell(2, 3, dtype="float32"), (2, 3), (2, 2), (2, 2)),
    "lstm_joined": (lambda: D.LSTMCell(2, 3, use_cudnn_impl=False, dtype="float32"), (2, 3), (2, 2), (2, 2)),
    "tree": (lambda: D.TreeConv(2, 2, 2, 3), (1, 6, 2), EDGES),
}


def measure(make, *inputs):
    """The first output's shape and a weighted sum of it, and the parameters' names."""
    layer = make()
    for parameter in layer.parameters():
        parameter.set_value(wave(*parameter.shape))
    out = layer(*(D.to_variable(wave(*x) if isinstance(x, tuple) else x) for x in inputs))
    out = (out[0] if isinstance(out, tuple) else out).numpy()
    return list(out.shape), round(float((out * wave(*out.shape)).sum()), 5), " ".join(layer.state_dict())


#: As Paddle 2.4 printed them.
EXPECTED = {
    "linear": ([2, 2], 0.71712, "weight bias"),
    "conv2d": ([1, 4, 3, 3], -0.21943, "weight bias"),
    "conv3d": ([1, 2, 2, 2, 2], -0.67691, "weight bias"),
    "conv2d_transpose": ([1, 1, 6, 6], -6.78714, "weight bias"),
    "conv3d_transpose": ([1, 2, 4, 4, 4], 2.78009, "weight bias"),
    "pool": ([1, 1, 3, 3], -0.54951, ""),
    "layer_norm": ([2, 2, 3], 1.09992, "weight"),
    "instance_norm": ([1, 2, 2, 2], 3.72713, "scale bias"),
    "group_norm": ([1, 4, 2, 2], 11.33059, "bias"),
    "prelu": ([1, 2, 2, 2], 3.19715, "weight"),
    "bilinear": ([2, 2], 1.1254, "weight bias"),
    "embedding": ([2, 1, 2], 0.93873, "weight"),
    "gru_unit": ([2, 2], 1.51776, "weight bias"),
    "gru": ([2, 2], 1.06898, "_weight_ih _weight_hh _bias_ih _bias_hh"),
    "gru_joined": ([2, 2], 0.15522, "_gate_weight _candidate_weight _gate_bias _candidate_bias"),
    "lstm": ([2, 2], 0.21478, "_weight_ih _weight_hh _bias_ih _bias_hh"),
    "lstm_joined": ([2, 2], 0.05426, "_weight _bias"),
    "tree": ([1, 6, 2, 2], 0.29803, "weight"),
}


@pytest.mark.parametrize("name", CALLS)
def test_layer_gives_paddles_values(name):
    shape, total, names = EXPECTED[name]
    assert measure(*CALLS[name]) == (shape, pytest.approx(total, abs=1e-4), names)


def test_a_loss_has_one_axis():
    x = D.to_variable(np.array([1.0, 3.0], "float32"))
    assert D.MSELoss()(x, x * 0).numpy().tolist() == [5.0]
    assert D.L1Loss("sum")(x, x * 0).numpy().tolist() == [4.0]
    assert D.NLLLoss(None, "sum")(x.reshape([1, 2]), paddle.to_tensor([1])).numpy().tolist() == [-3.0]


def test_dropout_scales_down_in_evaluation():
    layer = D.Dropout(0.25)
    layer.eval()
    assert layer(paddle.ones([2])).numpy().tolist() == [0.75, 0.75]


def test_nce_of_zero_weights():
    layer = D.NCE(4, 2, param_attr=fluid.initializer.Constant(0.0), num_neg_samples=2)
    # Each score is 1/2, and so is the noise, 2 draws at 1/4: every term is log 2.
    np.testing.assert_allclose(
        layer(paddle.ones([1, 2]), paddle.to_tensor([[1]])).numpy(), [[np.log(2)]], 1e-6
    )


@pytest.mark.parametrize(
    ("api", "zero_copy", "shared"), [("1.8", None, True), ("1.8", False, False), ("2.4", None, False)]
)
@pytest.mark.cpu
def test_to_variable_shares_the_array_at_1_8(level, api, zero_copy, shared):
    level(api)
    array = np.zeros(2, "float32")
    variable = fluid.dygraph.to_variable(array, zero_copy=zero_copy)
    array[0] = 5
    assert variable.numpy()[0] == 5 * shared


def test_layers_follow_the_fields_that_a_program_changes():
    conv, pool, x = D.Conv2D(1, 1, 2), D.Pool2D(2), D.to_variable(wave(1, 1, 6, 6))
    conv._stride = pool._pool_stride = [2, 2]
    assert conv(x).shape == pool(x).shape == [1, 1, 3, 3] and conv._use_cudnn
