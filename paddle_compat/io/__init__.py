"""Datasets, samplers and the loader that batches them."""

from .._core.namespace import lazy_names as _lazy_names
from .batching import *
from .datasets import *
from .loader import *
from .samplers import *

__getattr__ = _lazy_names(__name__)
