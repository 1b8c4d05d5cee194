"""Tools that act on a layer's parameters and their gradients."""

from ..._core.namespace import lazy_names as _lazy_names
from . import clipping
from .clipping import *
from .reparametrization import *
from .vectors import *

__getattr__ = _lazy_names(
    __name__,
    {
        "nn.utils.reparametrization": "spectral_norm_hook.SpectralNorm weight_norm_hook.WeightNorm",
    },
)
