"""The parameter-server fleet of 1.x."""

from ....._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
