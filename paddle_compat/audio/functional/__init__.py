"""Windows, and the parts of mel features."""

from .mel import *
from .window import get_window
