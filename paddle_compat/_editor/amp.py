# Written by tools/editor_stubs.py.
from ..amp import (debugging)
__all__ = ["debugging"]
