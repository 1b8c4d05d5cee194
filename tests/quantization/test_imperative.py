import numpy as np
import pytest
from small_net import BATCHES, SPEC, Net, filled, loaded

import paddle_compat as paddle
from paddle_compat import nn, quantization


def close(found, from_paddle):
    np.testing.assert_allclose(found, from_paddle, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("onnx_format", "expected"),
    [(False, [2.10291, -0.751233, -1.41411]), (True, [2.09814, -0.743436, -1.40427])],
)
@pytest.mark.cpu
def test_a_trained_export_gives_paddles_results(tmp_path, onnx_format, expected):
    quantizer = quantization.ImperativeQuantAware(
        weight_quantize_type="channel_wise_abs_max", onnx_format=onnx_format
    )
    net = quantizer.quantize(filled(Net()))
    optimizer = paddle.optimizer.SGD(0.01, parameters=net.parameters())
    for batch in BATCHES:
        net(paddle.to_tensor(batch)).square().mean().backward()
        optimizer.step()
        optimizer.clear_grad()
    net.eval()
    net(paddle.to_tensor(BATCHES[0]))
    quantizer.save_quantized_model(net, str(tmp_path / "m"), SPEC)
    result, ops = loaded(tmp_path / "m")
    close(result, expected)
    assert "conv._layer._fake_quant_input._scale" in net.state_dict()
    assert any(op.type == "dequantize_linear" for op in ops) == onnx_format
    assert any(op.has_attr("out_threshold") for op in ops) != onnx_format


@pytest.mark.parametrize(
    ("kind", "fuse", "expected"),
    [
        ("KLQuantizer", False, [3.76815, -1.19781, -2.72228, 4.23483]),
        ("HistQuantizer", True, [3.77312, -1.18248, -2.68109, 6.82745]),
        ("AbsmaxQuantizer", True, [3.73794, -1.15954, -2.7578, 6.8339]),
    ],
)
def test_calibration_finds_paddles_thresholds(tmp_path, kind, fuse, expected):
    config = quantization.PTQConfig(getattr(quantization, kind)(), quantization.PerChannelAbsmaxQuantizer())
    quantizer, net = quantization.ImperativePTQ(config), filled(Net())
    net.eval()
    watched = quantizer.quantize(net, fuse=fuse, fuse_list=[["conv", "norm"]])
    for batch in BATCHES:
        watched(paddle.to_tensor(batch))
    quantizer.save_quantized_model(watched, str(tmp_path / "m"), SPEC)
    result, ops = loaded(tmp_path / "m")
    close([*result, next(op.attr("out_threshold") for op in ops if op.type == "relu")], expected)
    assert isinstance(net.conv, nn.Conv2D)


def test_a_skipped_layer_stays_in_floats_and_is_marked(tmp_path):
    net, quantizer = filled(Net()), quantization.ImperativeQuantAware()
    net.depthwise.skip_quant = True
    quantizer.quantize(net)(paddle.to_tensor(BATCHES[0]))
    quantizer.save_quantized_model(net, str(tmp_path / "m"), SPEC)
    marked = [op.type for op in loaded(tmp_path / "m")[1] if op.has_attr("skip_quant")]
    assert marked == ["depthwise_conv2d"]


def test_saving_before_any_batch_is_an_error(tmp_path):
    quantizer = quantization.ImperativePTQ()
    with pytest.raises(RuntimeError, match="sample data"):
        quantizer.save_quantized_model(quantizer.quantize(Net()), str(tmp_path / "m"), SPEC)


def test_the_old_paths_give_the_same_classes(chosen):
    chosen("2.4")
    from paddle.fluid.contrib.slim.quantization import ImperativeQuantAware, quantization_pass

    assert ImperativeQuantAware.__module__.endswith("imperative.qat")
    assert quantization_pass.QuantizationFreezePass.__module__.endswith("inference_passes")
