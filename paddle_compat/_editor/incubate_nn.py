# Written by tools/editor_stubs.py.
import paddle_compat.incubate.nn.functional as functional
from ..nn.dropout import (FusedDropout)
__all__ = ["FusedDropout", "functional"]
