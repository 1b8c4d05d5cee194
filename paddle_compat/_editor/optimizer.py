# Written by tools/editor_stubs.py.
from ..optimizer import (lr)
__all__ = ["lr"]
