"""Probability distributions, and transforms of them."""

from .._core.namespace import lazy_names as _lazy_names
from .base import *
from .binary import *
from .derived import *
from .discrete import *
from .elementwise_transforms import *
from .event_transforms import *
from .gamma_family import *
from .kl import *
from .location_scale import *
from .multivariate import *
from .transform_base import *

__getattr__ = _lazy_names(
    __name__,
    {
        "distribution.transform_base": "transform.Type",
    },
)
