"""Dygraph models that are split among ranks: within their layers, or into a pipeline's stages."""

from ...._core.namespace import lazy_names as _lazy_names
from ..random_streams import *
from .pipeline_layer import *
from .pipeline_parallel import *
from .split_layers import *
from .wrappers import *

__getattr__ = _lazy_names(__name__)
