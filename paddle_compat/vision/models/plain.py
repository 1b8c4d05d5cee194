"""The networks without shortcuts: LeNet, AlexNet, VGG and SqueezeNet."""

from collections.abc import Callable, Sequence
from typing import Any

from ... import nn, tensor
from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ...nn import functional as F
from ._parts import Chain, Classifier, old_dropout, uniform, variant, with_weights

__all__ = "AlexNet LeNet SqueezeNet VGG alexnet squeezenet1_0 squeezenet1_1 vgg11 vgg13 vgg16 vgg19".split()


class LeNet(Classifier):
    def __init__(self, num_classes: int = 10) -> None:
        super().__init__(num_classes)
        self.features = nn.Sequential(
            *(nn.Conv2D(1, 6, 3, padding=1), nn.ReLU(), nn.MaxPool2D(2, 2)),
            *(nn.Conv2D(6, 16, 5), nn.ReLU(), nn.MaxPool2D(2, 2)),
        )
        if num_classes > 0:
            self.fc = nn.Sequential(nn.Linear(400, 120), nn.Linear(120, 84), nn.Linear(84, num_classes))

    def forward(self, inputs: Tensor) -> Tensor:
        return self._scores(self.features(inputs), "", "fc")


def _alex_conv(inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 1) -> nn.Layer:
    start = uniform((inputs * kernel**2) ** -0.5)
    return nn.Conv2D(inputs, outputs, kernel, stride, padding, weight_attr=start, bias_attr=start)


def _alex_stage(*sizes: int) -> nn.Layer:
    return Chain(_conv=_alex_conv(*sizes), relu=nn.ReLU(), _pool=nn.MaxPool2D(3, 2))


class AlexNet(Classifier):
    def __init__(self, num_classes: int = 1000) -> None:
        super().__init__(num_classes)
        self._conv1, self._conv2 = _alex_stage(3, 64, 11, 4, 2), _alex_stage(64, 192, 5, 1, 2)
        self._conv3, self._conv4 = _alex_conv(192, 384, 3), _alex_conv(384, 256, 3)
        self._conv5 = _alex_stage(256, 256, 3)
        self._relu = F.relu
        if num_classes > 0:
            start = uniform(9216**-0.5)
            self._drop1, self._fc6 = old_dropout(0.5), nn.Linear(9216, 4096, start, start)
            self._drop2, self._fc7 = old_dropout(0.5), nn.Linear(4096, 4096, start, start)
            self._fc8 = nn.Linear(4096, num_classes, start, start)

    def forward(self, inputs: Tensor) -> Tensor:
        features = self._through(inputs, "_conv1 _conv2 _conv3 _relu _conv4 _relu _conv5")
        return self._scores(features, "", "_drop1 _fc6 _relu _drop2 _fc7 _relu _fc8")


class VGG(Classifier):
    def __init__(self, features: nn.Layer, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        self.features = features
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((7, 7))
        if num_classes > 0:
            self.classifier = nn.Sequential(
                *(nn.Linear(512 * 7 * 7, 4096), nn.ReLU(), nn.Dropout()),
                *(nn.Linear(4096, 4096), nn.ReLU(), nn.Dropout()),
                nn.Linear(4096, num_classes),
            )

    def forward(self, x: Tensor) -> Tensor:
        return self._scores(self.features(x), "avgpool", "classifier")


def make_layers(cfg: Sequence[Any], batch_norm: bool = False) -> nn.Layer:
    """VGG's features, from the width of each convolution and "M" for each pooling."""
    layers: list[nn.Layer] = []
    inputs = 3
    for width in cfg:
        if width == "M":
            layers.append(nn.MaxPool2D(2, 2))
        else:
            layers.append(nn.Conv2D(inputs, width, 3, padding=1))
            layers += [nn.BatchNorm2D(width), nn.ReLU()] if batch_norm else [nn.ReLU()]
            inputs = width
    return nn.Sequential(*layers)


def _vgg(*depths: int) -> Callable[..., VGG]:
    plan = [
        step for depth, width in zip(depths, (64, 128, 256, 512, 512)) for step in [width] * depth + ["M"]
    ]
    name = f"vgg{sum(depths) + 3}"

    def make(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
        return with_weights(
            VGG(make_layers(plan, batch_norm), **kwargs), pretrained, name + "_bn" * batch_norm
        )

    make.__name__ = make.__qualname__ = name
    return make


def _relu_conv(inputs: int, outputs: int, kernel: int) -> nn.Layer:
    return Chain(_conv=nn.Conv2D(inputs, outputs, kernel, padding=kernel // 2), relu=nn.ReLU())


class Fire(nn.Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self._conv = _relu_conv(inputs, outputs // 8, 1)
        self._conv_path1 = _relu_conv(outputs // 8, outputs // 2, 1)
        self._conv_path2 = _relu_conv(outputs // 8, outputs // 2, 3)

    def forward(self, x: Tensor) -> Tensor:
        squeezed = self._conv(x)
        return tensor.concat([self._conv_path1(squeezed), self._conv_path2(squeezed)], 1)


class SqueezeNet(Classifier):
    def __init__(self, version: str, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        check_choice(version, "version", ("1.0", "1.1"))
        self.version = version
        first, kernel, padding = (96, 7, 0) if version == "1.0" else (64, 3, 1)
        self._conv, self._pool = nn.Conv2D(3, first, kernel, 2, padding), nn.MaxPool2D(3, 2)
        widths = (first, 128, 128, 256, 256, 384, 384, 512, 512)
        for i in range(1, 9):
            self.add_sublayer(f"_conv{i}", Fire(widths[i - 1], widths[i]))
        if num_classes > 0:
            self._drop, self._conv9 = old_dropout(0.5), nn.Conv2D(512, num_classes, 1)
        self._avg_pool = nn.AdaptiveAvgPool2D(1)

    def forward(self, inputs: Tensor) -> Tensor:
        x = F.relu(self._conv(inputs))
        for i in range(1, 9):
            if i in ((1, 4, 8) if self.version == "1.0" else (1, 3, 5)):
                x = self._pool(x)
            x = getattr(self, f"_conv{i}")(x)
        if self.num_classes > 0:
            x = self._conv9(self._drop(x))
        return tensor.flatten(self._avg_pool(F.relu(x)), 1) if self.with_pool else x


alexnet = variant("alexnet", AlexNet, weights="AlexNet")
vgg11, vgg13, vgg16, vgg19 = (
    _vgg(1, 1, 2, 2, 2),
    _vgg(2, 2, 2, 2, 2),
    _vgg(2, 2, 3, 3, 3),
    _vgg(2, 2, 4, 4, 4),
)
squeezenet1_0 = variant("squeezenet1_0", SqueezeNet, "1.0", weights="SqueezeNet1_0")
squeezenet1_1 = variant("squeezenet1_1", SqueezeNet, "1.1", weights="SqueezeNet1_1")
