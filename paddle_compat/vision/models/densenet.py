"""DenseNet."""

from ... import nn, tensor
from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ._parts import Chain, Classifier, old_dropout, uniform, variant

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201", "densenet264"]

#: The growth rate, and the number of layers in each block.
_PLANS = {
    121: (32, (6, 12, 24, 16)),
    161: (48, (6, 12, 36, 24)),
    169: (32, (6, 12, 32, 32)),
    201: (32, (6, 12, 48, 32)),
    264: (32, (6, 12, 64, 48)),
}


def _bn_conv(inputs: int, outputs: int, kernel: int) -> nn.Layer:
    norm = nn.BatchNorm(inputs, act="relu")
    return Chain(
        _batch_norm=norm, _conv=nn.Conv2D(inputs, outputs, kernel, padding=kernel // 2, bias_attr=False)
    )


class DenseLayer(Chain):
    def __init__(self, inputs: int, growth: int, bn_size: int, dropout: float) -> None:
        super().__init__(
            bn_ac_func1=_bn_conv(inputs, bn_size * growth, 1),
            bn_ac_func2=_bn_conv(bn_size * growth, growth, 3),
            dropout_func=old_dropout(dropout) if dropout else None,
        )

    def forward(self, x: Tensor) -> Tensor:
        return tensor.concat([x, super().forward(x)], 1)


class DenseNet(Classifier):
    def __init__(
        self,
        layers: int = 121,
        bn_size: int = 4,
        dropout: float = 0.0,
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__(num_classes, with_pool)
        check_choice(layers, "layers", _PLANS)
        growth, counts = _PLANS[layers]
        width = 2 * growth
        first = nn.Conv2D(3, width, 7, 2, 3, bias_attr=False)
        self.conv1_func = Chain(_conv=first, _batch_norm=nn.BatchNorm(width, act="relu"))
        self.pool2d_max = nn.MaxPool2D(3, 2, 1)
        for stage, count in enumerate(counts, 2):
            block = {
                f"conv{stage}_{i + 1}": DenseLayer(width + i * growth, growth, bn_size, dropout)
                for i in range(count)
            }
            self.add_sublayer(f"db_conv_{stage}", Chain(**block))
            width += count * growth
            if stage < 5:
                halving = Chain(conv_ac_func=_bn_conv(width, width // 2, 1), pool2d_avg=nn.AvgPool2D(2, 2))
                self.add_sublayer(f"tr_conv{stage}_blk", halving)
                width //= 2
        self.batch_norm = nn.BatchNorm(width, act="relu")
        self._feature_layers = " ".join(self._sub_layers)
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.out = nn.Linear(width, num_classes, uniform(width**-0.5))

    def forward(self, input: Tensor) -> Tensor:
        return self._scores(self._through(input, self._feature_layers), "pool2d_avg", "out")


densenet121, densenet161, densenet169, densenet201, densenet264 = (
    variant(f"densenet{n}", DenseNet, n, weights=f"DenseNet{n}") for n in _PLANS
)
