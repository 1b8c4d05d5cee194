"""Saving, loading and reading data, as Paddle 1.x spelt them."""

from ..._core.namespace import lazy_names as _lazy_names
from .saving import *

__getattr__ = _lazy_names(
    __name__,
    {
        "fluid.io.saving": "_clone_var_in_block_",
        "fluid.reader": "DataLoader PyReader default_collate_fn",
        "io": "BatchSampler Dataset IterableDataset",
        "reader": """ComposeNotAligned batch buffered cache chain compose firstn map_readers multiprocess_reader
            shuffle xmap_readers""",
    },
)
