"""The statements that say how a checkpoint's tensors become a model's, such as `a^T, b^T -> c, axis=1`."""

from ...._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
