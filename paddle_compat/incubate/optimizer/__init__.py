"""Optimizers that Paddle had not yet settled."""

from ..._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(
    __name__,
    {
        "optimizer.averaging": "LookAhead ModelAverage",
        "optimizer.lbfgs": "LBFGS",
    },
)
