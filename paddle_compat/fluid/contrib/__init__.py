"""`fluid.contrib`. Its parts have moved, and `_core/legacy_paths.py` says where."""

from ..._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
