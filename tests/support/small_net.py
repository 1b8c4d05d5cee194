"""A small convolutional network with fixed weights and data, for quantization's tests."""

import numpy as np

import paddle_compat as paddle
from paddle_compat import nn

BATCHES = [np.random.RandomState(i).randn(4, 3, 6, 6).astype("float32") * (1 + i / 4) for i in range(3)]
SPEC = [paddle.static.InputSpec([None, 3, 6, 6], "float32", "x")]


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2D(3, 4, 3, bias_attr=False)
        self.norm, self.relu = nn.BatchNorm2D(4), nn.ReLU()
        self.depthwise = nn.Conv2D(4, 4, 3, padding=1, groups=4, bias_attr=False)
        self.pool, self.linear = nn.AdaptiveAvgPool2D(2), nn.Linear(16, 3)

    def forward(self, x):
        x = self.relu(self.norm(self.conv(x)))
        return self.linear(self.pool(x + self.depthwise(x)).flatten(1))


def filled(net):
    """In static mode, call it after the startup program."""
    rng = np.random.RandomState(0)
    for layer in (net.conv, net.depthwise, net.linear):
        layer.weight.set_value(0.3 * rng.randn(*layer.weight.shape).astype("float32"))
    return net


def loaded(path, **files):
    """An exported model's first result for the first batch, and its ops."""
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        program, feeds, fetches = paddle.static.load_inference_model(str(path), executor, **files)
        result = executor.run(program, {feeds[0]: BATCHES[0]}, fetches)[0]
    paddle.disable_static()
    return result[0], program.global_block().ops
