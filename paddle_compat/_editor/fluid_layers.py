# Written by tools/editor_stubs.py.
from ..fluid.layers import (detection)
__all__ = ["detection"]
