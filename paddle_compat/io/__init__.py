"""Datasets, samplers and the loader that batches them."""

from .._core.namespace import lazy_names as _lazy_names
from ..tensor._signatures import follow_releases as _follow_releases
from .batching import *
from .datasets import *
from .loader import *
from .samplers import *

_follow_releases(__name__)
__getattr__ = _lazy_names(
    __name__,
    {
        "io": "dataloader.collate.default_collate_fn dataloader.collate.default_convert_fn",
        "io.loader": "dataloader.dataloader_iter._DataLoaderIterBase",
    },
)
