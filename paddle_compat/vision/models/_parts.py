"""What the models share: small blocks, the pooling and scoring at their end, and their published weights."""

from collections.abc import Callable
from typing import Any

from ... import nn, tensor
from ..._core.tensor import Tensor
from ...io.checkpoints import load
from ...utils.download import get_weights_path_from_url

_HAPI = "https://paddle-hapi.bj.bcebos.com/models/{}.pdparams"
IMAGENET = "https://paddle-imagenet-models-name.bj.bcebos.com/dygraph/{}_pretrained.pdparams"


class Chain(nn.Layer):
    """Named layers, run in the order in which they were added. None is left out."""

    def __init__(self, **layers: nn.Layer | None) -> None:
        super().__init__()
        for name, layer in layers.items():
            if layer is not None:
                self.add_sublayer(name, layer)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.children():
            x = layer(x)
        return x


class Classifier(nn.Layer):
    """`with_pool=False` leaves out the last pooling, and `num_classes=0` the layers that score."""

    def __init__(self, num_classes: int, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool

    def _through(self, x: Tensor, names: str) -> Tensor:
        """Layers are looked up by name at each call, as users replace them."""
        for name in names.split():
            x = getattr(self, name)(x)
        return x

    def _scores(self, x: Tensor, pool: str, head: str) -> Tensor:
        x = self._through(x, pool) if self.with_pool else x
        return self._through(tensor.flatten(x, 1), head) if self.num_classes > 0 else x


def conv_bn(
    inputs: int,
    outputs: int,
    kernel: Any = 1,
    stride: int = 1,
    padding: Any = None,
    groups: int = 1,
    act: Callable[[], nn.Layer] | None = nn.ReLU,
    norm: Callable[[int], nn.Layer] = nn.BatchNorm2D,
) -> nn.Layer:
    """Convolution, batch norm and activation. The default padding keeps the size."""
    if padding is None:
        padding = kernel // 2 if isinstance(kernel, int) else [size // 2 for size in kernel]
    conv = nn.Conv2D(inputs, outputs, kernel, stride, padding, groups=groups, bias_attr=False)
    return nn.Sequential(conv, norm(outputs), *([act()] if act else []))


def uniform(bound: float) -> Any:
    return nn.parameters.ParamAttr(initializer=nn.initializer.Uniform(-bound, bound))


def old_dropout(p: float) -> nn.Layer:
    return nn.Dropout(p, mode="downscale_in_infer")


def with_weights(model: Any, pretrained: bool, name: str, url: str = _HAPI) -> Any:
    """The model, with its published weights if `pretrained`."""
    if pretrained:
        model.set_state_dict(load(get_weights_path_from_url(url.format(name))))
    return model


def variant(
    name: str, build: Callable[..., Any], *args: Any, weights: str = "", **fixed: Any
) -> Callable[..., Any]:
    """The function `name(pretrained=False, **kwargs)`. `weights` is the model's name among Paddle's ImageNet files."""

    def make(pretrained: bool = False, **kwargs: Any) -> Any:
        model = build(*args, **(kwargs | fixed))
        return with_weights(model, pretrained, weights or name, IMAGENET if weights else _HAPI)

    make.__name__ = make.__qualname__ = name
    make.__module__ = build.__module__
    return make
