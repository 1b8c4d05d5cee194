"""The high-level API: `paddle.Model`, its callbacks, `summary` and `flops`."""

from .._core.namespace import lazy_names as _lazy_names
from .dynamic_flops import flops
from .model import Model
from .model_summary import summary

__getattr__ = _lazy_names(
    __name__,
    {
        "hapi.dynamic_flops": "static_flops.Table static_flops.static_flops",
        "hub": "hub.HUB_DIR",
    },
)
