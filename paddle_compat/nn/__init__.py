"""Layers."""

from .._core.namespace import lazy_names as _lazy_names
from . import functional, initializer
from .activation import *
from .base_layer import Layer
from .clip import *
from .container import *
from .dense import *
from .dropout import *
from .embedding import *
from .loss import *
from .plain import *

__getattr__ = _lazy_names(__name__)
