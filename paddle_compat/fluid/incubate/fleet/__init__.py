"""Fleet as Paddle 1.x had it."""

from ...._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
