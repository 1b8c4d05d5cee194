"""Paddle 3's checkpoints, which any layout of ranks can write and any other can read."""

from ..._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
