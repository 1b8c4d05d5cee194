"""Image classifiers. Their state dicts have Paddle's keys and shapes, so Paddle's weights load into them."""

from ..._core.namespace import lazy_names as _lazy_names
from .densenet import *
from .inception import *
from .mobilenet import *
from .plain import *
from .resnet import *
from .shufflenetv2 import *

__getattr__ = _lazy_names(
    __name__,
    {
        "vision.models.features": "_utils.IntermediateLayerGetter",
        "vision.models.plain": "vgg._vgg vgg.make_layers",
    },
)
