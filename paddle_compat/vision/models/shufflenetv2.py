"""ShuffleNet V2."""

from typing import Any

from ... import nn, tensor
from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ...nn import functional as F
from ._parts import Classifier, conv_bn, variant

__all__ = """ShuffleNetV2 shufflenet_v2_swish shufflenet_v2_x0_25 shufflenet_v2_x0_33 shufflenet_v2_x0_5
shufflenet_v2_x1_0 shufflenet_v2_x1_5 shufflenet_v2_x2_0""".split()

#: For each scale, the widths of the three stages and of the last convolution.
_WIDTHS = {
    0.25: (24, 48, 96, 512),
    0.33: (32, 64, 128, 512),
    0.5: (48, 96, 192, 1024),
    1.0: (116, 232, 464, 1024),
    1.5: (176, 352, 704, 1024),
    2.0: (224, 488, 976, 2048),
}


def _shuffled(left: Tensor, right: Tensor) -> Tensor:
    return F.channel_shuffle(tensor.concat([left, right], 1), 2)


class ShuffleUnit(nn.Layer):
    def __init__(self, half: int, act: Any) -> None:
        super().__init__()
        self._conv_pw = conv_bn(half, half, act=act)
        self._conv_dw = conv_bn(half, half, 3, groups=half, act=None)
        self._conv_linear = conv_bn(half, half, act=act)

    def forward(self, x: Tensor) -> Tensor:
        kept, changed = tensor.split(x, 2, axis=1)
        return _shuffled(kept, self._conv_linear(self._conv_dw(self._conv_pw(changed))))


class HalvingUnit(nn.Layer):
    def __init__(self, inputs: int, half: int, act: Any) -> None:
        super().__init__()
        self._conv_dw_1 = conv_bn(inputs, inputs, 3, 2, groups=inputs, act=None)
        self._conv_linear_1 = conv_bn(inputs, half, act=act)
        self._conv_pw_2 = conv_bn(inputs, half, act=act)
        self._conv_dw_2 = conv_bn(half, half, 3, 2, groups=half, act=None)
        self._conv_linear_2 = conv_bn(half, half, act=act)

    def forward(self, x: Tensor) -> Tensor:
        left = self._conv_linear_1(self._conv_dw_1(x))
        return _shuffled(left, self._conv_linear_2(self._conv_dw_2(self._conv_pw_2(x))))


class ShuffleNetV2(Classifier):
    def __init__(
        self, scale: float = 1.0, act: str | None = "relu", num_classes: int = 1000, with_pool: bool = True
    ) -> None:
        super().__init__(num_classes, with_pool)
        activations = {"relu": nn.ReLU, "swish": nn.Swish, None: None}
        check_choice(act, "act", activations)
        check_choice(scale, "scale", _WIDTHS)
        self.scale, activation, widths = scale, activations[act], (24, *_WIDTHS[scale])
        self._conv1, self._max_pool = conv_bn(3, 24, 3, 2, act=activation), nn.MaxPool2D(3, 2, 1)
        for stage, count in enumerate((4, 8, 4), 1):
            self.add_sublayer(
                f"{stage + 1}_1", HalvingUnit(widths[stage - 1], widths[stage] // 2, activation)
            )
            for i in range(2, count + 1):
                self.add_sublayer(f"{stage + 1}_{i}", ShuffleUnit(widths[stage] // 2, activation))
        self._last_conv = conv_bn(*widths[-2:], act=activation)
        self._feature_layers = " ".join(self._sub_layers)
        if with_pool:
            self._pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self._fc = nn.Linear(widths[-1], num_classes)

    def forward(self, inputs: Tensor) -> Tensor:
        return self._scores(self._through(inputs, self._feature_layers), "_pool2d_avg", "_fc")


(
    shufflenet_v2_x0_25,
    shufflenet_v2_x0_33,
    shufflenet_v2_x0_5,
    shufflenet_v2_x1_0,
    shufflenet_v2_x1_5,
    shufflenet_v2_x2_0,
) = (variant(f"shufflenet_v2_x{scale}".replace(".", "_"), ShuffleNetV2, scale) for scale in _WIDTHS)
shufflenet_v2_swish = variant("shufflenet_v2_swish", ShuffleNetV2, act="swish")
