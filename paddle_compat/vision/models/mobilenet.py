"""MobileNet V1, V2 and V3. `scale` multiplies the widths."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ... import nn
from ..._core.tensor import Tensor
from ._parts import Chain, Classifier, conv_bn, with_weights

__all__ = """MobileNetV1 MobileNetV2 MobileNetV3Large MobileNetV3Small
mobilenet_v1 mobilenet_v2 mobilenet_v3_large mobilenet_v3_small""".split()


def _rounded(width: float) -> int:
    """The nearest multiple of 8 that is at least nine tenths of `width`."""
    nearest = max(8, int(width + 4) // 8 * 8)
    return nearest + 8 if nearest < 0.9 * width else nearest


class _Shortcut(Chain):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class _Gate(Chain):
    """Squeeze and excitation."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x) * x


#: Each block's name, width and stride.
_V1 = [("2_1", 64, 1), ("2_2", 128, 2), ("3_1", 128, 1), ("3_2", 256, 2), ("4_1", 256, 1), ("4_2", 512, 2)]
_V1 += [*((f"5_{i}", 512, 1) for i in range(1, 6)), ("5_6", 1024, 2), ("6", 1024, 1)]


class MobileNetV1(Classifier):
    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        self.scale, width = scale, int(32 * scale)
        self.conv1 = conv_bn(3, width, 3, 2)
        for name, outputs, stride in _V1:
            inputs, width = width, int(outputs * scale)
            depthwise = conv_bn(inputs, inputs, 3, stride, groups=inputs)
            self.add_sublayer(
                f"conv{name}", Chain(_depthwise_conv=depthwise, _pointwise_conv=conv_bn(inputs, width))
            )
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.fc = nn.Linear(width, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        features = self._through(self.conv1(x), " ".join(f"conv{name}" for name, _, _ in _V1))
        return self._scores(features, "pool2d_avg", "fc")


#: Each stage's expansion, width, number of blocks and first stride.
_V2 = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def _v2_block(inputs: int, outputs: int, stride: int, expansion: int) -> nn.Layer:
    hidden = inputs * expansion
    layers = [conv_bn(inputs, hidden, act=nn.ReLU6)] if expansion != 1 else []
    layers.append(conv_bn(hidden, hidden, 3, stride, groups=hidden, act=nn.ReLU6))
    layers += conv_bn(hidden, outputs, act=None).children()
    return (_Shortcut if (stride, inputs) == (1, outputs) else Chain)(conv=nn.Sequential(*layers))


class MobileNetV2(Classifier):
    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        width, self.last_channel = _rounded(32 * scale), _rounded(1280 * max(scale, 1))
        layers = [conv_bn(3, width, 3, 2, act=nn.ReLU6)]
        for expansion, outputs, count, first_stride in _V2:
            for stride in [first_stride] + [1] * (count - 1):
                inputs, width = width, _rounded(outputs * scale)
                layers.append(_v2_block(inputs, width, stride, expansion))
        self.features = nn.Sequential(*layers, conv_bn(width, self.last_channel, act=nn.ReLU6))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.last_channel, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        return self._scores(self.features(x), "pool2d_avg", "classifier")


_v3_conv = partial(conv_bn, norm=partial(nn.BatchNorm2D, epsilon=0.001, momentum=0.99))


def _v3_gate(width: int) -> nn.Layer:
    narrow = _rounded(width // 4)
    return _Gate(
        avgpool=nn.AdaptiveAvgPool2D(1),
        fc1=nn.Conv2D(width, narrow, 1),
        activation=nn.ReLU(),
        fc2=nn.Conv2D(narrow, width, 1),
        scale_activation=nn.Hardsigmoid(),
    )


class _MobileNetV3(Classifier):
    #: Each block's kernel size, hidden width, width, stride, and whether it has a gate.
    plan: tuple[tuple[int, int, int, int, bool], ...]
    #: How many of the first blocks use ReLU. The others use hardswish.
    relu_blocks: int
    head_width: int

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        self.scale, self.last_channel = scale, _rounded(self.head_width * scale)
        width = _rounded(16 * scale)
        self.conv = _v3_conv(3, width, 3, 2, act=nn.Hardswish)
        blocks = []
        for i, (kernel, hidden, outputs, stride, gated) in enumerate(self.plan):
            inputs, hidden, width = width, _rounded(hidden * scale), _rounded(outputs * scale)
            act = nn.ReLU if i < self.relu_blocks else nn.Hardswish
            block = (_Shortcut if (stride, inputs) == (1, width) else Chain)(
                expand_conv=_v3_conv(inputs, hidden, act=act) if inputs != hidden else None,
                bottleneck_conv=_v3_conv(hidden, hidden, kernel, stride, groups=hidden, act=act),
                mid_se=_v3_gate(hidden) if gated else None,
                linear_conv=_v3_conv(hidden, width, act=None),
            )
            blocks.append(block)
        self.blocks, self.lastconv = nn.Sequential(*blocks), _v3_conv(width, 6 * width, act=nn.Hardswish)
        self.lastconv_out_channels = 6 * width
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            hidden_layers = nn.Linear(6 * width, self.last_channel), nn.Hardswish(), nn.Dropout(0.2)
            self.classifier = nn.Sequential(*hidden_layers, nn.Linear(self.last_channel, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        return self._scores(self._through(x, "conv blocks lastconv"), "avgpool", "classifier")


class MobileNetV3Small(_MobileNetV3):
    relu_blocks, head_width = 3, 1024
    plan = (
        *((3, 16, 16, 2, True), (3, 72, 24, 2, False), (3, 88, 24, 1, False)),
        *((5, 96, 40, 2, True), (5, 240, 40, 1, True), (5, 240, 40, 1, True)),
        *((5, 120, 48, 1, True), (5, 144, 48, 1, True)),
        *((5, 288, 96, 2, True), (5, 576, 96, 1, True), (5, 576, 96, 1, True)),
    )


class MobileNetV3Large(_MobileNetV3):
    relu_blocks, head_width = 6, 1280
    plan = (
        *((3, 16, 16, 1, False), (3, 64, 24, 2, False), (3, 72, 24, 1, False)),
        *((5, 72, 40, 2, True), (5, 120, 40, 1, True), (5, 120, 40, 1, True)),
        *((3, 240, 80, 2, False), (3, 200, 80, 1, False), (3, 184, 80, 1, False), (3, 184, 80, 1, False)),
        *((3, 480, 112, 1, True), (3, 672, 112, 1, True)),
        *((5, 672, 160, 2, True), (5, 960, 160, 1, True), (5, 960, 160, 1, True)),
    )


def _scalable(name: str, build: Callable[..., Any], weights: str) -> Callable[..., Any]:
    def make(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> Any:
        if pretrained and scale != 1:
            raise ValueError(f"Paddle publishes weights for {name} only at scale=1.0, not {scale}.")
        return with_weights(build(scale, **kwargs), pretrained, weights)

    make.__name__ = make.__qualname__ = name
    return make


mobilenet_v1 = _scalable("mobilenet_v1", MobileNetV1, "mobilenetv1_1.0")
mobilenet_v2 = _scalable("mobilenet_v2", MobileNetV2, "mobilenet_v2_x1.0")
mobilenet_v3_small = _scalable("mobilenet_v3_small", MobileNetV3Small, "mobilenet_v3_small_x1.0")
mobilenet_v3_large = _scalable("mobilenet_v3_large", MobileNetV3Large, "mobilenet_v3_large_x1.0")
