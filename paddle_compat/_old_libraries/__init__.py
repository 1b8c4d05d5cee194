"""The libraries of a program's time: what Python, NumPy, Pillow and others have dropped since, put back.

A child process loads this package as it starts, before it knows whether it needs torch. So nothing here
imports the rest of paddle_compat.
"""

from .protos import is_old_proto
from .restoring import restore, restore_here_and_in_children
from .table import SPELLINGS, Spelling
