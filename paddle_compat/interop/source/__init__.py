"""A model as the source of a `torch.nn.Module`, which needs neither Paddle nor this package."""

from .live import to_source
from .writing import write_source

__all__ = ["to_source", "write_source"]
