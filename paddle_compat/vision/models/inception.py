"""GoogLeNet and Inception V3."""

from typing import Any

from ... import nn, tensor
from ..._core.tensor import Tensor
from ...nn import functional as F
from ._parts import Chain, Classifier, conv_bn, old_dropout, uniform, variant

__all__ = ["GoogLeNet", "InceptionV3", "googlenet", "inception_v3"]


class Branches(nn.Layer):
    """Chains of named layers that run side by side, joined along the channels."""

    def __init__(self, *chains: dict[str, nn.Layer]) -> None:
        super().__init__()
        self._chains = [list(chain) for chain in chains]
        for chain in chains:
            for name, layer in chain.items():
                self.add_sublayer(name, layer)

    def forward(self, x: Tensor) -> Tensor:
        ends = []
        for chain in self._chains:
            # Layers whose names end in "a" and "b" are a fork: both read the same value.
            value, fork = x, [name for name in chain if name.endswith(("a", "b"))]
            for name in chain[: len(chain) - len(fork)]:
                value = getattr(self, name)(value)
            ends += [getattr(self, name)(value) for name in fork] or [value]
        return tensor.concat(ends, 1)


def _conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Layer:
    return Chain(_conv=nn.Conv2D(inputs, outputs, kernel, stride, kernel // 2, bias_attr=False))


class Inception(Branches):
    def __init__(self, inputs: int, one: int, to3: int, three: int, to5: int, five: int, pooled: int) -> None:
        super().__init__(
            {"_conv1": _conv(inputs, one)},
            {"_conv3r": _conv(inputs, to3), "_conv3": _conv(to3, three, 3)},
            {"_conv5r": _conv(inputs, to5), "_conv5": _conv(to5, five, 5)},
            {"_pool": nn.MaxPool2D(3, 1, 1), "_convprj": _conv(inputs, pooled)},
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(super().forward(x))


class GoogLeNet(Classifier):
    """Gives the main scores, and those of two heads partway up."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        self._conv, self._pool, self._relu = _conv(3, 64, 7, 2), nn.MaxPool2D(3, 2), F.relu
        self._conv_1, self._conv_2 = _conv(64, 64), _conv(64, 192, 3)
        self._ince3a = Inception(192, 64, 96, 128, 16, 32, 32)
        self._ince3b = Inception(256, 128, 128, 192, 32, 96, 64)
        self._ince4a = Inception(480, 192, 96, 208, 16, 48, 64)
        self._ince4b = Inception(512, 160, 112, 224, 24, 64, 64)
        self._ince4c = Inception(512, 128, 128, 256, 24, 64, 64)
        self._ince4d = Inception(512, 112, 144, 288, 32, 64, 64)
        self._ince4e = Inception(528, 256, 160, 320, 32, 128, 128)
        self._ince5a = Inception(832, 256, 160, 320, 32, 128, 128)
        self._ince5b = Inception(832, 384, 192, 384, 48, 128, 128)
        if with_pool:
            self._pool_5 = nn.AdaptiveAvgPool2D(1)
            self._pool_o1, self._pool_o2 = nn.AvgPool2D(5, 3), nn.AvgPool2D(5, 3)
        if num_classes > 0:
            last, hidden = uniform((3 / 1024) ** 0.5), uniform((3 / 2048) ** 0.5)
            self._drop, self._fc_out = old_dropout(0.4), nn.Linear(1024, num_classes, last)
            for i, width in ((1, 512), (2, 528)):
                self.add_sublayer(f"_conv_o{i}", _conv(width, 128))
                self.add_sublayer(f"_fc_o{i}", nn.Linear(1152, 1024, hidden))
                self.add_sublayer(f"_drop_o{i}", old_dropout(0.7))
                self.add_sublayer(f"_out{i}", nn.Linear(1024, num_classes, last))

    def _side(self, x: Tensor, i: int, head: str) -> Tensor:
        x = self._through(x, f"_pool_o{i}" if self.with_pool else "")
        if self.num_classes <= 0:
            return x
        return self._through(tensor.flatten(self._through(x, f"_conv_o{i}"), 1), head)

    def forward(self, inputs: Tensor) -> list[Tensor]:
        low = self._through(inputs, "_conv _pool _conv_1 _conv_2 _pool _ince3a _ince3b _pool _ince4a")
        middle = self._through(low, "_ince4b _ince4c _ince4d")
        return [
            self._scores(self._through(middle, "_ince4e _pool _ince5a _ince5b"), "_pool_5", "_drop _fc_out"),
            self._side(low, 1, "_fc_o1 _relu _drop_o1 _out1"),
            self._side(middle, 2, "_fc_o2 _drop_o2 _out2"),
        ]


_ROW7, _COLUMN7 = (1, 7), (7, 1)
#: A kernel size, stride and padding that halve the image.
_HALVE = (3, 2, 0)


def _branch(name: str, inputs: int, *steps: tuple[Any, ...]) -> dict[str, nn.Layer]:
    """Convolutions in a row. A step is a width, then `conv_bn`'s other arguments."""
    widths = [inputs, *(step[0] for step in steps)]
    names = [f"{name}_{i + 1}" for i in range(len(steps))] if len(steps) > 1 else [name]
    return {key: conv_bn(width, *step) for key, width, step in zip(names, widths, steps)}


def _pooled(inputs: int, outputs: int) -> dict[str, nn.Layer]:
    return {
        "branch_pool": nn.AvgPool2D(3, 1, 1, exclusive=False),
        "branch_pool_conv": conv_bn(inputs, outputs),
    }


def _fork(name: str) -> dict[str, nn.Layer]:
    return {f"{name}a": conv_bn(384, 384, (1, 3)), f"{name}b": conv_bn(384, 384, (3, 1))}


def _block_a(inputs: int, pooled: int) -> nn.Layer:
    return Branches(
        _branch("branch1x1", inputs, (64, 1)),
        _branch("branch5x5", inputs, (48, 1), (64, 5)),
        _branch("branch3x3dbl", inputs, (64, 1), (96, 3), (96, 3)),
        _pooled(inputs, pooled),
    )


def _block_b() -> nn.Layer:
    return Branches(
        _branch("branch3x3", 288, (384, *_HALVE)),
        _branch("branch3x3dbl", 288, (64, 1), (96, 3), (96, *_HALVE)),
        {"branch_pool": nn.MaxPool2D(3, 2)},
    )


def _block_c(n: int) -> nn.Layer:
    return Branches(
        _branch("branch1x1", 768, (192, 1)),
        _branch("branch7x7", 768, (n, 1), (n, _ROW7), (192, _COLUMN7)),
        _branch("branch7x7dbl", 768, (n, 1), (n, _COLUMN7), (n, _ROW7), (n, _COLUMN7), (192, _ROW7)),
        _pooled(768, 192),
    )


def _block_d() -> nn.Layer:
    return Branches(
        _branch("branch3x3", 768, (192, 1), (320, *_HALVE)),
        _branch("branch7x7x3", 768, (192, 1), (192, _ROW7), (192, _COLUMN7), (192, *_HALVE)),
        {"branch_pool": nn.MaxPool2D(3, 2)},
    )


def _block_e(inputs: int) -> nn.Layer:
    return Branches(
        _branch("branch1x1", inputs, (320, 1)),
        _branch("branch3x3_1", inputs, (384, 1)) | _fork("branch3x3_2"),
        _branch("branch3x3dbl", inputs, (448, 1), (384, 3)) | _fork("branch3x3dbl_3"),
        _pooled(inputs, 192),
    )


class InceptionV3(Classifier):
    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        self.inception_stem = Chain(
            conv_1a_3x3=conv_bn(3, 32, *_HALVE),
            conv_2a_3x3=conv_bn(32, 32, 3, padding=0),
            conv_2b_3x3=conv_bn(32, 64, 3),
            max_pool=nn.MaxPool2D(3, 2),
            conv_3b_1x1=conv_bn(64, 80),
            conv_4a_3x3=conv_bn(80, 192, 3, padding=0),
            max_pool_2=nn.MaxPool2D(3, 2),
        )
        self.inception_block_list = nn.Sequential(
            *(_block_a(192, 32), _block_a(256, 64), _block_a(288, 64), _block_b()),
            *map(_block_c, (128, 160, 160, 192)),
            *(_block_d(), _block_e(1280), _block_e(2048)),
        )
        if with_pool:
            self.avg_pool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.dropout, self.fc = old_dropout(0.2), nn.Linear(2048, num_classes, uniform(2048**-0.5))

    def forward(self, x: Tensor) -> Tensor:
        return self._scores(self._through(x, "inception_stem inception_block_list"), "avg_pool", "dropout fc")


googlenet = variant("googlenet", GoogLeNet, weights="GoogLeNet")
inception_v3 = variant("inception_v3", InceptionV3)
