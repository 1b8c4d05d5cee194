"""Every layer of 1.x dygraph."""

from ...._core.namespace import lazy_names as _lazy_names
from ....nn import Layer
from .cells import *
from .convolution import *
from .dense import *
from .losses import *
from .name_scoped import FC
from .normalization import *
from .sequence import *

__getattr__ = _lazy_names(__name__)
