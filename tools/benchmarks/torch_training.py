"""The steps of `paddle_training`, written for torch with its own layers and optimizers."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from . import inputs
from .inputs import CLASSES, DEPTH, RATE, labels, noise, weight

Step = Callable[[], Any]


def _convolution(before: int, after: int, size: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(before, after, size, stride, size // 2, bias=False), nn.BatchNorm2d(after))


class _Residual(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.first, self.second = _convolution(before, after, 3, stride), _convolution(after, after, 3, 1)
        self.shortcut = nn.Identity() if stride == 1 else _convolution(before, after, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


class _Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = inputs.ENCODER[2]
        layer = nn.TransformerEncoderLayer(width, inputs.HEADS, inputs.FEED_FORWARD, 0.0, batch_first=True)
        self.encoder, self.head = nn.TransformerEncoder(layer, DEPTH), nn.Linear(width, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.encoder(x).mean(1))


class _Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = inputs.LSTM[2]
        self.lstm, self.head = nn.LSTM(width, width, DEPTH, batch_first=True), nn.Linear(width, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0][:, -1])


def _network(model: str) -> nn.Module:
    if model == "mlp":
        layers = [layer for sizes in pairwise(inputs.MLP) for layer in (nn.Linear(*sizes), nn.ReLU())]
        return nn.Sequential(*layers[:-1])
    if model == "resnet":
        stem = _convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        blocks = [_Residual(*widths) for widths in pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512))]
        return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, CLASSES))
    return {"encoder": _Encoder, "lstm": _Recurrent}[model]()


def _as_in_paddle(network: nn.Module) -> Iterator[Tensor]:
    """Views of the parameters, in Paddle's order and layout."""
    for module in network.modules():
        if isinstance(module, nn.MultiheadAttention):
            for matrix, bias in zip(module.in_proj_weight.chunk(3), module.in_proj_bias.chunk(3)):
                yield from (matrix.T, bias)
        elif isinstance(module, nn.Linear):
            yield from (module.weight.T, module.bias)
        else:
            yield from module.parameters(recurse=False)


@torch.no_grad()
def _seed_weights(network: nn.Module) -> None:
    for position, parameter in enumerate(_as_in_paddle(network)):
        parameter.copy_(torch.from_numpy(weight(parameter.shape, position)))


def _training(compute_loss: Callable[[], Tensor], optimizer: torch.optim.Optimizer) -> Step:
    def step() -> Tensor:
        loss = compute_loss()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return step


def dygraph_step(model: str, shape: list[int]) -> Step:
    network = _network(model)
    _seed_weights(network)
    optimizer: torch.optim.Optimizer
    if model in ("mlp", "resnet"):
        optimizer = torch.optim.SGD(network.parameters(), RATE, momentum=0.9 if model == "resnet" else 0)
    else:
        optimizer = torch.optim.Adam(network.parameters(), RATE)
    x, label = torch.tensor(noise(*shape)), torch.tensor(labels(shape[0]))
    return _training(lambda: nn.functional.cross_entropy(network(x), label), optimizer)


static_step = dygraph_step


def gemm_step() -> Step:
    width = inputs.GEMM[2]
    x, y, z = map(torch.tensor, (noise(*inputs.GEMM), weight([width, width], 9), noise(width)))
    layers = nn.ModuleList([nn.Linear(*sizes) for sizes in pairwise((width, 4 * width, width, width))])
    _seed_weights(layers)

    def compute_loss() -> Tensor:
        hidden = layers[1](layers[0](x).relu())
        return ((layers[2](hidden).relu() @ y + z).relu() + hidden @ y).mean()

    return _training(compute_loss, torch.optim.Adam(layers.parameters(), RATE / 100))
