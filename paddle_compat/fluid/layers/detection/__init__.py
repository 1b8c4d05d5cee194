"""Layers for detection models. The boxes of a batch are the rows of one LoD tensor."""

from ...._core.namespace import lazy_names as _lazy_names
from . import boxes, proposals, regions, single_shot, suppression
from .boxes import *
from .proposals import *
from .regions import *
from .single_shot import *
from .suppression import *

__all__ = [*boxes.__all__, *proposals.__all__, *regions.__all__, *single_shot.__all__, *suppression.__all__]

__getattr__ = _lazy_names(__name__)
