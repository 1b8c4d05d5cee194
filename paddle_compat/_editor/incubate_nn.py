# Written by tools/editor_stubs.py.
from ..incubate.nn import (functional)
from ..nn.dropout import (FusedDropout)
__all__ = ["FusedDropout", "functional"]
