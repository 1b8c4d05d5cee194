"""Pooling layers."""

from ..tensor._torch_orders import or_torchs_order
from . import functional as F
from .function_layer import FunctionLayer

__all__ = [
    "AdaptiveAvgPool1D",
    "AdaptiveAvgPool2D",
    "AdaptiveAvgPool3D",
    "AdaptiveMaxPool1D",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2D",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3D",
    "AdaptiveMaxPool3d",
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "FractionalMaxPool2D",
    "FractionalMaxPool3D",
    "LPPool1D",
    "LPPool1d",
    "LPPool2D",
    "LPPool2d",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "MaxUnPool1D",
    "MaxUnPool2D",
    "MaxUnPool3D",
]


class _Pool(FunctionLayer):
    _prefix = ""


class _ImagePool(_Pool):
    _renamed = {"kernel_size": "ksize", "divisor_override": "divisor"}


class AvgPool1D(_Pool, calls=F.avg_pool1d, inputs=1):
    pass


class AvgPool2D(_ImagePool, calls=F.avg_pool2d, inputs=1):
    pass


class AvgPool3D(_ImagePool, calls=F.avg_pool3d, inputs=1):
    pass


class MaxPool1D(_Pool, calls=F.max_pool1d, inputs=1):
    pass


class MaxPool2D(_ImagePool, calls=F.max_pool2d, inputs=1):
    pass


class MaxPool3D(_ImagePool, calls=F.max_pool3d, inputs=1):
    pass


class LPPool1D(_Pool, calls=F.lp_pool1d, inputs=1):
    pass


class LPPool2D(_Pool, calls=F.lp_pool2d, inputs=1):
    pass


for _layer in (LPPool1D, LPPool2D):
    _layer.__init__ = or_torchs_order(4, bool, "ceil_mode")(_layer.__init__)  # type: ignore[method-assign]


class MaxUnPool1D(_ImagePool, calls=F.max_unpool1d, inputs=2):
    pass


class MaxUnPool2D(_ImagePool, calls=F.max_unpool2d, inputs=2):
    pass


class MaxUnPool3D(_ImagePool, calls=F.max_unpool3d, inputs=2):
    pass


class AdaptiveAvgPool1D(_Pool, calls=F.adaptive_avg_pool1d, inputs=1):
    pass


class AdaptiveAvgPool2D(FunctionLayer, calls=F.adaptive_avg_pool2d, inputs=1):
    pass


class AdaptiveAvgPool3D(FunctionLayer, calls=F.adaptive_avg_pool3d, inputs=1):
    pass


class AdaptiveMaxPool1D(_Pool, calls=F.adaptive_max_pool1d, inputs=1):
    pass


class AdaptiveMaxPool2D(FunctionLayer, calls=F.adaptive_max_pool2d, inputs=1):
    pass


class AdaptiveMaxPool3D(FunctionLayer, calls=F.adaptive_max_pool3d, inputs=1):
    pass


class FractionalMaxPool2D(FunctionLayer, calls=F.fractional_max_pool2d, inputs=1):
    pass


class FractionalMaxPool3D(FunctionLayer, calls=F.fractional_max_pool3d, inputs=1):
    pass


LPPool1d = LPPool1D
LPPool2d = LPPool2D
AdaptiveMaxPool1d = AdaptiveMaxPool1D
AdaptiveMaxPool2d = AdaptiveMaxPool2D
AdaptiveMaxPool3d = AdaptiveMaxPool3D
