"""Running exported models."""

from .._core.namespace import lazy_names as _lazy_names
from .config import *
from .predictor import *
from .tensorrt import *

__getattr__ = _lazy_names(__name__, {"inference.mixed_precision": "convert_to_mixed_precision"})
