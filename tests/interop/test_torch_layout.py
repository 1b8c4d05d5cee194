"""`convert --to safetensors --layout torch`."""

import pytest
import torch
from safetensors.torch import load_file

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.interop.torch_layout import in_torch_layout
from paddle_compat.migrate import cli


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.square = nn.Embedding(4, 4), nn.Linear(4, 4, bias_attr=False)
        self.gru, self.bn, self.act, self.head = (
            nn.GRUCell(4, 4),
            nn.BatchNorm1D(4),
            nn.PReLU(),
            nn.Linear(4, 3),
        )
        self.bn._mean.set_value(paddle.rand([4]))

    def forward(self, ids):
        return self.head(self.act(self.bn(self.gru(self.square(self.words(ids)))[0])))


def ported(path):
    layers = {
        "words": torch.nn.Embedding(4, 4),
        "square": torch.nn.Linear(4, 4, bias=False),
        "gru": torch.nn.GRUCell(4, 4),
        "bn": torch.nn.BatchNorm1d(4),
        "act": torch.nn.PReLU(),
        "head": torch.nn.Linear(4, 3),
    }
    module = torch.nn.Sequential()
    for name, layer in layers.items():
        module.add_module(name, layer)
    module.load_state_dict(load_file(path))
    return module.eval()


@pytest.mark.parametrize("given", ["net", "net.pdparams", "alone.pdparams"])
def test_a_torch_model_loads_the_weights_and_gives_the_same_results(given, tmp_path, capsys):
    net, output = Net().eval(), str(tmp_path / "out.safetensors")
    paddle.jit.save(net, str(tmp_path / "net"), [paddle.static.InputSpec([None], "int64")])
    for name in ("net", "alone"):
        paddle.save(net.state_dict(), str(tmp_path / f"{name}.pdparams"))
    assert (
        cli.main(["convert", str(tmp_path / given), "--to", "safetensors", "--layout", "torch", "-o", output])
        == 0
    )
    assert capsys.readouterr().out.startswith("Transposed 2 linear weights, and renamed 3 tensors.\nWrote")
    torch.testing.assert_close(ported(output)(torch.arange(4)), paddle.to_torch(net(paddle.arange(4))).cpu())


def test_without_paddles_names_only_a_bias_settles_a_matrix():
    shapes = {"a.weight": [2, 3], "a.bias": [3], "b.weight": [3, 3], "b.bias": [3], "c.weight": [5, 2]}
    shapes |= {"d.weight": [2, 3], "d.bias": [2], "rnn.weight_ih_l0": [4, 2], "conv.weight": [2, 2, 1, 1]}
    relaid = in_torch_layout({key: torch.rand(shape) for key, shape in shapes.items()}, {})
    assert (relaid.transposed, relaid.undecided) == (["a.weight"], ["b.weight", "c.weight"])
    assert relaid.tensors["a.weight"].shape == (3, 2) and "  c.weight [5, 2]" in relaid.report()


def test_a_static_programs_names_are_enough():
    tensors = {
        "fc_0.w_0": torch.rand(2, 3),
        "batch_norm_0.w_1": torch.rand(3),
        "batch_norm_0.w_2": torch.rand(3),
    }
    relaid = in_torch_layout(tensors, {})
    assert list(relaid.tensors) == ["fc_0.w_0", "batch_norm_0.running_mean", "batch_norm_0.running_var"]
    assert relaid.transposed == ["fc_0.w_0"]


def test_a_new_name_never_replaces_another_tensor():
    tensors = dict.fromkeys(("bn._mean", "bn._variance", "bn.running_mean"), torch.rand(2))
    with pytest.raises(ValueError, match="has that name too"):
        in_torch_layout(tensors, {})


def test_the_option_is_refused_for_other_formats(capsys):
    with pytest.raises(SystemExit):
        cli.main(["convert", "net", "--to", "onnx", "--layout", "torch"])
    assert "--layout is for --to safetensors" in capsys.readouterr().err
