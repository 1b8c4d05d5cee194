# Written by tools/editor_stubs.py.
from ..vision import (datasets, models, ops, transforms)
__all__ = ["datasets", "models", "ops", "transforms"]
