"""Each spelling gives the entry's results. The conversion's own check compares them, at several sizes."""

import pytest
import torch
from as_source import Applying, assert_same, from_layer

import paddle_compat as paddle
import paddle_compat.nn.functional as F
from paddle_compat import nn

IMAGE, SEQUENCE = [None, 4, None, None], [None, None, 4]


def activations(self, x):
    plain = F.relu, F.relu6, F.sigmoid, F.silu, F.hardswish, F.mish, F.selu, F.softsign, F.log_sigmoid, F.elu
    others = F.tanhshrink, F.hardtanh, F.softplus, F.hardsigmoid, F.leaky_relu, F.softmax, F.log_softmax
    return [f(x) for f in (*plain, *others)], F.gelu(x, True), F.hardsigmoid(x, 0.2), self.prelu(x)


def arithmetic(self, x):
    n = (x * 3).astype("int32")
    return (
        (
            1 - x,
            -x,
            x * 2 - 1,
            2 / (x.abs() + 1),
            x**2,
            (-2.0) ** paddle.ones_like(x),
            x % 3,
            x.clip(0),
            n // 2,
        ),
        (
            n.clip(-1, 1),
            n * 2 + 1,
            n.sum(1),
            n.max(),
            (n > 0).sum(),
            (n > 0) & ~(n == 2),
            n.prod(0),
            (x > 0).any(1),
        ),
        (x.mean([0, 2], True), x.amin(-1), paddle.maximum(x, x.flip(0)), paddle.where(x > 0, x, x * 0.5)),
        (x.argmax(1, dtype="int32"), x.topk(2), x.argsort(1, True), x.cumsum(1), paddle.add_n([x, x, x])),
    )


def shapes(self, x):
    batch, length = paddle.shape(x)[0], paddle.shape(x)[1]
    return (
        (
            x.reshape([0, 0, 2, 2]),
            x.reshape([batch * length, -1]),
            x.transpose([2, 0, 1]),
            x.unsqueeze([0, 2]),
        ),
        (
            x.split([1, -1], 2),
            x.unbind(2),
            paddle.stack([x, x], 1),
            x.tile([2, 1]),
            x.roll(1, 1),
            x.flatten(1).triu(1),
        ),
        (x[:, -1], x[..., 1:3], x[:, ::2], x[:, : length // 2], x[:, :1].expand([-1, length + 1, -1])),
        (paddle.full([batch, 2], 2.5), paddle.arange(length), paddle.full_like(x, 3, "int64"), length),
        (
            x.gather(paddle.to_tensor([1, 0]), 2),
            x.gather_nd((x[..., 0] > 0).nonzero()),
            F.one_hot(x.argmax(2), 4),
        ),
    )


def written(self, x):
    y = x * 2
    y[:, 0] = 1.0
    y[..., 1:3] = x[..., :2]
    return x, y


def windows(self, x):
    resized = [
        F.interpolate(x, paddle.shape(x)[2:] * 2, mode=mode) for mode in ("nearest", "bilinear", "bicubic")
    ]
    pooled = F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.avg_pool2d(x, 3, 1, 1), F.adaptive_avg_pool2d(x, 2)
    padded = F.pad(x, [1, 2, 0, 1]), F.pad(x, [1, 1, 2, 0], "reflect"), F.pixel_shuffle(x, 2)
    last = self.last(x.transpose([0, 2, 3, 1]))
    return resized, pooled, padded, self.uneven(x), self.up(x), self.line(x[:, :, 0]), self.norms(x), last


def recurrent(self, x):
    lengths = paddle.arange(paddle.shape(x)[0]) * 2
    return self.lstm(x), self.gru(x, sequence_length=lengths), self.cell(x[:, 0]), self.gru_cell(x[:, 0])[0]


def products(self, x):
    heads = x.reshape([0, 0, 2, 2])
    fused = F.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
    return paddle.einsum("btd,bsd->bts", x, x), paddle.matmul(x, x, True), fused, self.words(x.argmax(2))


def padded_table():
    table = nn.Embedding(4, 3, padding_idx=1)
    table.weight.set_value(paddle.rand([4, 3]))
    return table


CASES = {
    activations: (SEQUENCE, lambda: {"prelu": nn.PReLU()}, "F.hardsigmoid nn.PReLU"),
    arithmetic: (SEQUENCE, dict, ".clamp( .topk("),
    shapes: (SEQUENCE, dict, ".unflatten( x[..., length"),
    written: (SEQUENCE, dict, ".clone()"),
    windows: (
        IMAGE,
        lambda: {
            "uneven": nn.Conv2D(4, 2, 2, padding="SAME"),
            "up": nn.Conv2DTranspose(4, 2, 3, 2, 1, 1, groups=2),
            "line": nn.Conv1D(4, 2, 3, 2, 1),
            "norms": nn.Sequential(nn.GroupNorm(2, 4), nn.InstanceNorm2D(4)),
            "last": nn.Conv2D(4, 2, 3, data_format="NHWC"),
        },
        "nn.ConvTranspose2d nn.Conv1d nn.GroupNorm nn.InstanceNorm2d F.interpolate",
    ),
    recurrent: (
        SEQUENCE,
        lambda: {
            "lstm": nn.LSTM(4, 3, 2, "bidirect"),
            "gru": nn.GRU(4, 3),
            "cell": nn.LSTMCell(4, 3),
            "gru_cell": nn.GRUCell(4, 3),
        },
        "self.lstm nn.LSTM( nn.GRU( nn.LSTMCell nn.GRUCell batch_first=True",
    ),
    products: (SEQUENCE, lambda: {"words": padded_table()}, "torch.einsum is_causal=True nn.Embedding"),
}


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_common_ops_need_no_copy_of_their_entries(function, tmp_path):
    shape, layers, words = CASES[function]
    layer = Applying(function, **layers()).eval()
    text, module = from_layer(layer, shape, tmp_path)
    copies = {line.partition("(")[0] for line in text.splitlines() if line.startswith("def ")}
    assert copies <= {"def load", "def run_padded"}
    assert [word for word in words.split() if word not in text] == []
    assert_same(layer, module, torch.randn([size or 6 + axis for axis, size in enumerate(shape)]), 1e-4)


def test_where_torchs_function_differs_the_entry_is_copied(tmp_path):
    def forward(self, x):
        corner = F.interpolate(x, scale_factor=1.5, mode="bilinear", align_mode=1)
        return corner, F.max_pool2d(x, 2, 3, 1, ceil_mode=True), (x * 2).round(), x[:, ::-1], self.conv(x)

    layer = Applying(forward, conv=nn.Conv2D(4, 2, 3, 2, "SAME"))
    text, module = from_layer(layer, IMAGE, tmp_path)
    assert "def pool2d(" in text and "nn.Conv2d(4, 2, 3, stride=2)" in text
    assert_same(layer, module, torch.arange(4 * 35).reshape(1, 4, 5, 7) / 4)


def test_a_size_at_which_torch_refuses_brings_in_the_entry(tmp_path):
    layer = Applying(lambda self, x: F.max_pool2d(x[..., :2, :2], 3, 2))
    text, module = from_layer(layer, IMAGE, tmp_path)
    assert "def pool2d(" in text
    assert_same(layer, module, torch.randn(1, 4, 3, 3))


def test_float64_keeps_its_digits(tmp_path):
    layer = Applying(lambda self, x: self.fc(x) * 0.10000000149011612, fc=nn.Linear(4, 2)).to(dtype="float64")
    _, module = from_layer(layer, SEQUENCE, tmp_path, "float64")
    assert_same(layer, module, torch.randn(1, 2, 4, dtype=torch.float64), 1e-12)
