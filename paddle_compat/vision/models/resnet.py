"""ResNet, ResNeXt and wide ResNet."""

from collections.abc import Callable
from typing import Any

from ... import nn
from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ._parts import Classifier, conv_bn, variant

__all__ = """ResNet resnet18 resnet34 resnet50 resnet101 resnet152 resnext50_32x4d resnext50_64x4d
resnext101_32x4d resnext101_64x4d resnext152_32x4d resnext152_64x4d wide_resnet50_2 wide_resnet101_2""".split()

_BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


class _Residual(nn.Layer):
    """`conv1`, `bn1`, `conv2` and so on, beside a shortcut."""

    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = None,
    ) -> None:
        super().__init__()
        convs = self._convolutions(planes, stride, groups, base_width, dilation)
        for i, (outputs, kernel, options) in enumerate(convs, 1):
            padding = kernel // 2 * dilation
            self.add_sublayer(
                f"conv{i}", nn.Conv2D(inplanes, outputs, kernel, padding=padding, bias_attr=False, **options)
            )
            self.add_sublayer(f"bn{i}", (norm_layer or nn.BatchNorm2D)(outputs))
            inplanes = outputs
        self.relu, self.downsample, self.stride, self._depth = nn.ReLU(), downsample, stride, len(convs)

    def _convolutions(
        self, planes: int, stride: int, groups: int, base_width: int, dilation: int
    ) -> list[Any]:
        """The width, kernel size and other options of each."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        out = self.bn1(self.conv1(x))
        for i in range(2, self._depth + 1):
            out = getattr(self, f"bn{i}")(getattr(self, f"conv{i}")(self.relu(out)))
        return self.relu(out + (x if self.downsample is None else self.downsample(x)))


class BasicBlock(_Residual):
    def _convolutions(
        self, planes: int, stride: int, groups: int, base_width: int, dilation: int
    ) -> list[Any]:
        if dilation > 1:
            raise NotImplementedError("A BasicBlock has no dilation.")
        return [(planes, 3, {"stride": stride}), (planes, 3, {})]


class BottleneckBlock(_Residual):
    expansion = 4

    def _convolutions(
        self, planes: int, stride: int, groups: int, base_width: int, dilation: int
    ) -> list[Any]:
        width, middle = (
            planes * base_width // 64 * groups,
            {"stride": stride, "groups": groups, "dilation": dilation},
        )
        return [(width, 1, {}), (width, 3, middle), (planes * self.expansion, 1, {})]


class ResNet(Classifier):
    def __init__(
        self,
        block: Any,
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__(num_classes, with_pool)
        check_choice(depth, "depth", _BLOCKS)
        self.groups, self.base_width, self.inplanes = groups, width, 64
        self.conv1, self.bn1 = nn.Conv2D(3, 64, 7, 2, 3, bias_attr=False), nn.BatchNorm2D(64)
        self.relu, self.maxpool = nn.ReLU(), nn.MaxPool2D(3, 2, 1)
        for i, count in enumerate(_BLOCKS[depth]):
            self.add_sublayer(f"layer{i + 1}", self._make_layer(block, 64 << i, count, 2 if i else 1))
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((1, 1))
        if num_classes > 0:
            self.fc = nn.Linear(self.inplanes, num_classes)

    def _make_layer(self, block: Any, planes: int, blocks: int, stride: int = 1) -> nn.Layer:
        inputs, self.inplanes = self.inplanes, planes * block.expansion
        shortcut = (
            conv_bn(inputs, self.inplanes, 1, stride, act=None)
            if (stride, inputs) != (1, self.inplanes)
            else None
        )
        starts = [(inputs, planes, stride, shortcut)] + [(self.inplanes, planes, 1, None)] * (blocks - 1)
        return nn.Sequential(
            *(block(*start, self.groups, self.base_width, 1, nn.BatchNorm2D) for start in starts)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self._scores(
            self._through(x, "conv1 bn1 relu maxpool layer1 layer2 layer3 layer4"), "avgpool", "fc"
        )


def _resnext(depth: int, groups: int) -> Callable[..., ResNet]:
    return variant(f"resnext{depth}_{groups}x4d", ResNet, BottleneckBlock, depth, groups=groups, width=4)


resnet18, resnet34 = (variant(f"resnet{n}", ResNet, BasicBlock, n) for n in (18, 34))
resnet50, resnet101, resnet152 = (variant(f"resnet{n}", ResNet, BottleneckBlock, n) for n in (50, 101, 152))
resnext50_32x4d, resnext101_32x4d, resnext152_32x4d = (_resnext(n, 32) for n in (50, 101, 152))
resnext50_64x4d, resnext101_64x4d, resnext152_64x4d = (_resnext(n, 64) for n in (50, 101, 152))
wide_resnet50_2, wide_resnet101_2 = (
    variant(f"wide_resnet{n}_2", ResNet, BottleneckBlock, n, width=128) for n in (50, 101)
)
