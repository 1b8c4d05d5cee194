# Written by tools/editor_stubs.py.
from ..jit import (dy2static)
__all__ = ["dy2static"]
