# Written by tools/editor_stubs.py.
from ..static.callbacks import (py_func)
from ..static.nn.control_flow import (case, cond, switch_case, while_loop)
__all__ = ["case", "cond", "py_func", "switch_case", "while_loop"]
