"""Python's `multiprocessing`, with tensors that travel between processes in shared memory."""

import multiprocessing as _multiprocessing
from multiprocessing import *

from .reductions import init_reductions

__all__ = list(_multiprocessing.__all__)

init_reductions()
