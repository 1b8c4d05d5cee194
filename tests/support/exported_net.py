"""Fixtures: a small network, its export and an input."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.static import InputSpec


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(2, 3, 3, padding=1), nn.BatchNorm2D(3)
        self.drop, self.head = nn.Dropout(0.5), nn.Linear(3, 2)
        self.norm._mean.set_value(np.array([0.1, -0.2, 0.3], "float32"))
        self.norm._variance.set_value(np.array([0.5, 2.0, 1.5], "float32"))

    def forward(self, x):
        y = nn.functional.relu(self.norm(self.conv(x)))
        y = y.reshape([paddle.shape(x)[0], 3, paddle.shape(x)[2] * paddle.shape(x)[3]]).transpose([0, 2, 1])
        return self.head(self.drop(y))


@pytest.fixture
def net():
    layer = Net()
    layer.eval()
    return layer


@pytest.fixture
def prefix(net, tmp_path):
    """`net`, exported with free batch and image sizes."""
    path = tmp_path / "模型 files" / "net"
    paddle.jit.save(net, path, [InputSpec([None, 2, None, None], name="x")])
    return str(path)


@pytest.fixture
def image():
    return np.sin(np.arange(2 * 2 * 4 * 5)).reshape(2, 2, 4, 5).astype("float32")
