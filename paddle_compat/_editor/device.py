# Written by tools/editor_stubs.py.
from ..device import (cuda)
__all__ = ["cuda"]
