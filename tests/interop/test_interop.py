import json
import struct

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat.migrate.cli import main


def test_tensors_share_memory_and_gradients():
    source = torch.ones(3, requires_grad=True)
    tensor = paddle.from_torch(source)
    assert paddle.to_torch(tensor).data_ptr() == source.data_ptr()
    paddle.to_torch((tensor * 3).sum()).backward()
    assert source.grad.tolist() == [3, 3, 3]


@pytest.mark.cpu
def test_a_torch_module_trains_inside_a_layer():
    module = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
    layer, x = paddle.nn.Sequential(paddle.from_torch(module), paddle.nn.Linear(2, 1)), paddle.rand([4, 2])
    before = module[1].bias.detach().clone()
    layer(x).sum().backward()
    expected = before - 0.5 * module[1].bias.grad
    paddle.optimizer.SGD(0.5, parameters=layer.parameters()).step()
    torch.testing.assert_close(module[1].bias.detach(), expected)
    assert layer.state_dict()["0.1.num_batches_tracked"].item() == 1
    layer.eval()
    layer(x)
    assert not module[1].training
    assert paddle.to_torch(layer[0]) is module


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.cpu
def test_modules_compile_and_export(loaded, net, prefix, image):
    module, x = paddle.to_torch(prefix if loaded else net), torch.from_numpy(image)
    wanted = torch.from_numpy(net(paddle.to_tensor(image)).numpy())
    torch.testing.assert_close(torch.compile(module, backend="eager", fullgraph=loaded)(x), wanted)
    if loaded:
        torch.testing.assert_close(torch.export.export(module, (x,)).module()(x), wanted)
    module(x).sum().backward()
    assert all(p.grad is not None for p in module.parameters() if p.requires_grad)


def test_a_pt2_keeps_its_sizes_free(net, prefix, image):
    assert main(["convert", prefix, "--to", "pt2"]) == 0
    module = torch.export.load(f"{prefix}.pt2").module()
    for x in (image, image[:1, :, :3].copy()):
        np.testing.assert_allclose(module(torch.from_numpy(x)).detach(), net(paddle.to_tensor(x)), atol=1e-5)


def test_safetensors_has_the_layers_keys(net, prefix):
    main(["convert", prefix, "--to", "safetensors"])
    data = paddle.static.load_from_file(f"{prefix}.safetensors")
    start = 8 + struct.unpack("<Q", data[:8])[0]
    table = json.loads(data[8:start])
    assert table.keys() == net.state_dict().keys()
    entry = table["head.weight"]
    weight = np.frombuffer(data[start:][slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
    np.testing.assert_array_equal(weight, net.head.weight)


def test_onnx_export(net, image, tmp_path):
    pytest.importorskip("onnxscript")
    from onnx.reference import ReferenceEvaluator

    paddle.onnx.export(net, str(tmp_path / "net"), [paddle.static.InputSpec([None, 2, None, None], name="x")])
    (result,) = ReferenceEvaluator(str(tmp_path / "net.onnx")).run(None, {"x": image})
    np.testing.assert_allclose(result, net(paddle.to_tensor(image)), atol=1e-5)


def test_convert_reports_a_missing_model(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["convert", str(tmp_path / "absent"), "--to", "pt2"])
    assert "There is no model at" in capsys.readouterr().err


@pytest.mark.cpu
def test_a_loaded_module_updates_its_statistics_in_training(net, image, tmp_path):
    net.train()
    paddle.jit.save(net, tmp_path / "net", [paddle.to_tensor(image)])
    module = paddle.to_torch(tmp_path / "net").train()
    module(torch.from_numpy(image)).sum().backward()
    net(paddle.to_tensor(image))
    np.testing.assert_allclose(module.batch_norm2d_0_w_1, net.norm._mean, rtol=1e-5)
