"""`to_source`: classes, names, training and the two modes."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from as_source import Applying, assert_same, from_layer, read
from ruff.__main__ import find_ruff_bin

import paddle_compat as paddle
import paddle_compat.nn.functional as F
from paddle_compat import nn
from paddle_compat.interop.checking import ConversionError
from paddle_compat.static import InputSpec


def test_resnet18_is_short_and_clean_and_takes_the_layers_training_step(tmp_path):
    layer = paddle.vision.models.resnet18(num_classes=4)
    text, module = from_layer(layer, [None, 3, 32, 32], tmp_path)
    assert len(text.splitlines()) < 150 and text.count("class ") == 2
    assert "BasicBlock(64, 128, stride=2, downsample=True)" in text and "paddle_compat" not in text
    for command in (["check"], ["format", "--check"]):
        subprocess.run([find_ruff_bin(), *command, "--isolated", "--no-cache", tmp_path], check=True)
    guide = (Path(__file__).parents[3] / "docs/migrating.md").read_text(encoding="utf-8")
    assert text.replace("nn.Linear(512, 4)", "nn.Linear(512, 1000)") in guide
    assert layer.training and not module.training

    x, labels = torch.randn(8, 3, 32, 32), torch.arange(8) % 4
    loss = F.cross_entropy(layer(paddle.to_tensor(x.numpy())), paddle.to_tensor(labels.numpy()))
    loss.backward()
    paddle.optimizer.SGD(0.01, parameters=layer.parameters()).step()
    own = torch.nn.functional.cross_entropy(module.train()(x), labels)
    own.backward()
    torch.optim.SGD(module.parameters(), 0.01).step()
    assert own.item() == pytest.approx(loss.item(), rel=1e-4)
    wanted = {key: value.numpy() for key, value in layer.state_dict().items()}
    for key, value in module.named_parameters():
        np.testing.assert_allclose(
            value.detach(), wanted[key].T if key == "fc.weight" else wanted[key], atol=1e-4
        )
    np.testing.assert_allclose(module.bn1.running_mean, wanted["bn1._mean"], atol=1e-6)


def test_a_transformer_has_one_class_for_its_layers_and_fused_attention(tmp_path):
    layer = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16), 3).eval()
    text, module = from_layer(layer, [None, None, 8], tmp_path)
    assert text.count("class TransformerEncoderLayer") == text.count("F.scaled_dot_product_attention") == 1
    assert isinstance(module.layers[2].self_attn.q_proj, torch.nn.Linear)
    assert isinstance(module.layers[2].norm1, torch.nn.LayerNorm)
    assert_same(layer, module, x := torch.randn(2, 5, 8))
    assert not torch.equal(module.train()(x), module(x))


class Block(nn.Layer):
    def __init__(self, gain):
        super().__init__()
        self.fc, self.gain = nn.Linear(4, 4), gain

    def forward(self, x, extra):
        return self.fc(x) * self.gain + extra


def test_a_list_becomes_a_loop_and_a_number_that_differs_a_parameter(tmp_path):
    def forward(self, x):
        extra = x.tanh()
        for block in self.blocks:
            x = block(x, extra)
        return x

    layer = Applying(forward, blocks=nn.LayerList([Block(2.0), Block(3.0), Block(0.5)]))
    text, module = from_layer(layer, [None, 4], tmp_path)
    assert "for layer in self.blocks:" in text and "Block(3.0)" in text
    assert_same(layer, module, torch.randn(3, 4))


class Doubling(nn.Layer):
    def forward(self, x):
        return x * 2 if self.training else x


def test_code_that_depends_on_the_mode_is_kept_for_both(tmp_path):
    layer = nn.Sequential(nn.Linear(4, 3), Doubling(), nn.BatchNorm1D(3, use_global_stats=True))
    text, module = from_layer(layer, [None, 4], tmp_path)
    assert "if self.training:" in text
    assert_same(layer.eval(), module, x := torch.randn(5, 4))
    assert_same(layer.train(), module.train(), x)


def test_a_model_that_needs_more_to_train_is_written_for_evaluation(tmp_path):
    layer = Applying(lambda self, x: x["label"] if self.training else self.fc(x), fc=nn.Linear(4, 2))
    with pytest.warns(UserWarning, match="In training mode the model can't be traced"):
        _, module = from_layer(layer, [None, 4], tmp_path)
    assert_same(layer.eval(), module, torch.randn(2, 4))


def test_shared_and_frozen_weights_and_cut_gradients_stay_so(tmp_path):
    def forward(self, x):
        hidden = self.mix(self.mix(self.words(x)).tanh())
        with paddle.no_grad():
            gate = self.gate(hidden).sigmoid()
        return paddle.matmul(
            hidden * gate + self.frozen(hidden).detach(), self.words.weight, transpose_y=True
        )

    layers = {name: nn.Linear(4, 4) for name in ("mix", "gate", "frozen")}
    layer = Applying(forward, words=nn.Embedding(50, 4), **layers)
    layer.mix.bias.stop_gradient = True
    _, module = from_layer(layer, [None, 3], tmp_path, "int64")
    assert dict(module.named_parameters()).keys() == layer.state_dict().keys()
    module(x := torch.tensor([[1, 2, 3]])).square().sum().backward()
    layer(paddle.to_tensor(x.numpy())).square().sum().backward()
    assert {key for key, x in module.named_parameters() if x.grad is not None} == {
        "words.weight",
        "mix.weight",
    }
    np.testing.assert_allclose(module.words.weight.grad, layer.words.weight.grad.numpy(), atol=1e-5)


class Counter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([2]))

    def forward(self, x):
        before = self.total + 0
        self.total = self.total + x.sum(0)
        return before


def test_a_buffer_that_the_model_writes_to_keeps_its_value(tmp_path):
    paddle.to_source(Counter(), [InputSpec([None, 2])], tmp_path)
    module = read(tmp_path).module
    assert [module(torch.ones(3, 2)).tolist() for _ in range(3)] == [[0, 0], [3, 3], [6, 6]]


def test_a_layer_that_is_called_in_two_ways_is_written_where_it_is_called(tmp_path):
    layer = Applying(lambda self, x: self.block(x, 1.0) + self.block(x, x), block=Block(2.0))
    text, module = from_layer(layer, [None, 4], tmp_path)
    assert "self.block.fc(x)" in text
    assert_same(layer, module, torch.randn(2, 4))


def test_a_static_layer_needs_no_spec_and_is_left_as_it_was(tmp_path):
    layer = paddle.jit.to_static(
        nn.Sequential(Block(1.0).fc, nn.ReLU()), [InputSpec([None, 4])], full_graph=True
    )
    before = layer(paddle.ones([1, 4])).numpy()
    paddle.to_source(layer, None, tmp_path)
    np.testing.assert_allclose(read(tmp_path).module(torch.ones(1, 4)).detach(), before, atol=1e-6)
    assert not any(x._forward_pre_hooks or x._forward_post_hooks for x in layer.sublayers())


def test_what_cannot_be_written_is_refused_by_name_and_nothing_is_written(tmp_path):
    layer = Applying(lambda self, x: paddle.static.py_func(np.negative, x, x * 1))
    with pytest.raises(
        ConversionError, match="The op '(py_func|call_python)' can't be written as torch source"
    ):
        from_layer(layer, [2], tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(TypeError, match="takes a Layer"):
        paddle.to_source(np.negative, [], tmp_path)


def test_the_check_leaves_the_layers_buffers_alone(tmp_path):
    paddle.to_source(counter := Counter(), [InputSpec([None, 2])], tmp_path)
    assert counter.total.tolist() == [0, 0]
