"""The layers that quantization puts into a model."""

from ..._core.namespace import lazy_names as _lazy_names
from .format import *
from .functional_layers import *
from .qat import *
from .quant_layers import *

__getattr__ = _lazy_names(
    __name__,
    {
        "nn.quant": "stub.QuanterStub",
    },
)
