"""Training steps, in Paddle's API. `torch_training` has the same ones."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import paddle
from paddle import nn

from . import inputs
from .inputs import CLASSES, DEPTH, RATE, labels, noise, weight

Step = Callable[[], Any]


class _Encoder(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        width = inputs.ENCODER[2]
        layer = nn.TransformerEncoderLayer(width, inputs.HEADS, inputs.FEED_FORWARD, dropout=0.0)
        self.encoder, self.head = nn.TransformerEncoder(layer, DEPTH), nn.Linear(width, CLASSES)

    def forward(self, x: Any) -> Any:
        return self.head(self.encoder(x).mean(1))


class _Recurrent(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        width = inputs.LSTM[2]
        self.lstm, self.head = nn.LSTM(width, width, DEPTH), nn.Linear(width, CLASSES)

    def forward(self, x: Any) -> Any:
        return self.head(self.lstm(x)[0][:, -1])


def _network(model: str) -> Any:
    if model == "mlp":
        layers = [layer for sizes in pairwise(inputs.MLP) for layer in (nn.Linear(*sizes), nn.ReLU())]
        return nn.Sequential(*layers[:-1])
    if model == "resnet":
        return paddle.vision.models.resnet18(num_classes=CLASSES)
    return {"encoder": _Encoder, "lstm": _Recurrent}[model]()


def _optimizer(model: str, parameters: Any = None) -> Any:
    if model == "resnet":
        return paddle.optimizer.Momentum(RATE, 0.9, parameters)
    return (paddle.optimizer.SGD if model == "mlp" else paddle.optimizer.Adam)(RATE, parameters=parameters)


def seed_weights(network: Any) -> None:
    for position, parameter in enumerate(p for p in network.parameters() if not p.stop_gradient):
        value = weight(parameter.shape, position)
        if paddle.in_dynamic_mode():
            parameter.set_value(value)
        else:
            paddle.static.global_scope().find_var(parameter.name).get_tensor().set(value, paddle.CPUPlace())


def dygraph_step(model: str, shape: list[int]) -> Step:
    paddle.disable_static()
    network = _network(model)
    seed_weights(network)
    optimizer = _optimizer(model, network.parameters())
    x, label = paddle.to_tensor(noise(*shape)), paddle.to_tensor(labels(shape[0]))

    def step() -> Any:
        loss = nn.functional.cross_entropy(network(x), label)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    return step


def _runner(main: Any, startup: Any, network: Any, feed: dict[str, Any], loss: Any) -> Step:
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(startup)
    seed_weights(network)
    return lambda: executor.run(main, feed, [loss])


def static_step(model: str, shape: list[int]) -> Step:
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup):
        network = _network(model)
        x, label = paddle.static.data("x", [-1, *shape[1:]]), paddle.static.data("label", [-1, 1], "int64")
        loss = nn.functional.cross_entropy(network(x), label)
        _optimizer(model).minimize(loss)
    return _runner(main, startup, network, {"x": noise(*shape), "label": labels(shape[0])[:, None]}, loss)


def gemm_step() -> Step:
    """The model of Paddle's test for `fuse_gemm_epilogue`. Paddle has the fused op on a GPU only."""
    paddle.enable_static()
    width = inputs.GEMM[2]
    feed = {"x": noise(*inputs.GEMM), "y": weight([width, width], 9)[None], "z": noise(width)}
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup):
        x, y, z = (paddle.static.data(name, value.shape) for name, value in feed.items())
        layers = nn.LayerList([nn.Linear(*sizes) for sizes in pairwise((width, 4 * width, width, width))])
        hidden = layers[1](nn.functional.relu(layers[0](x)))
        branch = nn.functional.relu(paddle.matmul(nn.functional.relu(layers[2](hidden)), y) + z)
        loss = paddle.mean(branch + paddle.matmul(hidden, y))
        paddle.optimizer.Adam(RATE / 100).minimize(loss)
    if paddle.__name__ == "paddle_compat":
        paddle.distributed.passes.new_pass("fuse_gemm_epilogue").apply([main], [startup])
    return _runner(main, startup, layers, feed, loss)
