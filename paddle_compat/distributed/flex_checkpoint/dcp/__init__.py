"""The parts of tensors that ranks hold, and the files that they go to."""

from ...._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
