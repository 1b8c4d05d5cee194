"""The layers that quantization puts into a model."""

from ..._core.namespace import lazy_names as _lazy_names
from ...tensor._signatures import follow_releases as _follow_releases
from .format import *
from .functional_layers import *
from .qat import *
from .quant_layers import *
from .quantized_linear import *

_follow_releases(__name__)
__getattr__ = _lazy_names(
    __name__,
    {
        "nn.quant": "stub.QuanterStub",
    },
)
