"""Moving tensors between the host and a device."""

from ..._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
