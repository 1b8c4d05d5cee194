"""Fleet as Paddle 1.x had it. Only `collective` is here: parameter servers are not supported."""

from ...._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
