import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn, ops, quantization
from sample_table import Sample, check, each


def floats(*values):
    return np.array(values, "float32")


X = floats([0.5, -3, 2.5], [1, 0.2, -0.6])
ONE = floats(1)
SAMPLES = [
    Sample(ops.fake_quantize_abs_max, (X,), [floats([1, -3, 3], [1, 0, -1]), floats(3)], {"bit_length": 3}),
    Sample(
        ops.fake_quantize_abs_max,
        (X,),
        [floats([0, -3, 2], [1, 0, -1]), floats(3)],
        {"bit_length": 3, "round_type": 0},
    ),
    Sample(
        ops.fake_channel_wise_quantize_dequantize_abs_max,
        (X,),
        [floats([1, -3, 3], [1, 1 / 3, -2 / 3]), floats(3, 1)],
        {"bit_length": 3},
    ),
    Sample(
        ops.fake_quantize_moving_average_abs_max,
        (X, ONE, ONE, ONE),
        [floats([1, -3, 3], [1, 0, -1]), floats(3.5 / 1.5), floats(1.5), floats(3.5)],
        {"bit_length": 3, "moving_rate": 0.5},
    ),
    Sample(ops.fake_dequantize_max_abs, (X, floats(6)), 2 * X, {"max_range": 3.0}),
    Sample(ops.fake_channel_wise_dequantize_max_abs, (X, [floats(127, 254)]), X * floats([1], [2])),
    Sample(ops.dequantize_log, (np.int8([2, -126]), np.arange(128, dtype="float32")), floats(2, -2)),
]


@each(SAMPLES)
def test_samples(sample):
    check(sample)


def test_the_gradient_passes_straight_through():
    x = paddle.to_tensor(X, stop_gradient=False)
    (nn.quant.FakeQuantAbsMax(quant_bits=3)(x) * 2).sum().backward()
    np.testing.assert_array_equal(x.grad, np.full_like(X, 2))


def rounded(x):
    step = np.abs(x).max() / 7
    return np.round(x / step) * step


def test_ptq_rounds_the_weight_and_the_input():
    model, observer = nn.Sequential(nn.Linear(3, 2)), quantization.observers.AbsmaxObserver(4)
    model.eval()
    ptq = quantization.PTQ(quantization.QuantConfig(observer, observer))
    observed, x = ptq.quantize(model), paddle.to_tensor(X)
    np.testing.assert_array_equal(observed(x), model(x))
    np.testing.assert_allclose(
        ptq.convert(observed)(x), rounded(X) @ rounded(model[0].weight.numpy()), atol=1e-6
    )


def test_qat_trains_the_chosen_layers_and_converts():
    model, config = (
        nn.Sequential(nn.Conv2D(1, 2, 1), nn.Flatten(), nn.Linear(12, 1)),
        quantization.QuantConfig(None, None),
    )
    quanter = quantization.quanters.FakeQuanterWithAbsMaxObserver(moving_rate=0.0, bit_length=4)
    config.add_type_config(nn.Conv2D, quanter, quanter)
    qat, x = quantization.QAT(config), paddle.to_tensor(X[None, None])
    trained = qat.quantize(model)
    assert [type(layer).__name__ for layer in trained] == ["QuantedConv2D", "Flatten", "Linear"]
    features = trained[0](x)
    np.testing.assert_allclose(features[0], rounded(model[0].weight.numpy())[:, 0] * rounded(X), atol=1e-6)
    features.sum().backward()
    assert trained[0].weight.grad.flatten().tolist() == pytest.approx([rounded(X).sum()] * 2, abs=1e-5)
    trained.eval()
    np.testing.assert_allclose(qat.convert(trained)(x), trained(x), atol=1e-6)


def test_a_quantized_linear_keeps_its_scales():
    layer = nn.quant.QuantizedLinear(nn.Linear(3, 2), 4, 4, weight_quantize_type="channel_wise_abs_max")
    weight = layer.weight.numpy()
    want = rounded(X) @ np.apply_along_axis(rounded, 0, weight)
    np.testing.assert_allclose(layer(paddle.to_tensor(X)), want, atol=1e-6)
    np.testing.assert_array_equal(layer.state_dict()["_fake_quant_weight._scale"], np.abs(weight).max(0))


def test_a_function_as_a_layer():
    assert nn.quant.reshape()(paddle.to_tensor(X), [3, 2]).shape == [3, 2]


def test_a_range_scale_forgets_what_leaves_its_window(static):
    x, step = paddle.static.data("x", [1], "float32"), paddle.static.data("step", [1], "int64")
    scale, window = (paddle.static.create_global_var([n], 0.0, "float32", persistable=True) for n in (1, 3))
    outputs = {"Out": x.block.create_var(dtype="float32"), "OutScale": scale, "OutScales": window}
    inputs = {"X": x, "InScale": scale, "Iter": step}
    x.block.append_op(
        type="fake_quantize_range_abs_max", inputs=inputs, outputs=outputs, attrs={"window_size": 3}
    )
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    scales = [
        executor.run(feed={"x": floats(value), "step": np.int64([i])}, fetch_list=[scale])[0].item()
        for i, value in enumerate([2, -9, 3, 1, 1, 4, 2, 1, 1])
    ]
    assert scales == [2, 9, 9, 9, 3, 4, 4, 4, 2]
