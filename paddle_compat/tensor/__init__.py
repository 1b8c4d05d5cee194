"""Functions of tensors. Importing this attaches Tensor's methods and operators."""

from .._core.namespace import lazy_names as _lazy_names
from .arithmetic import *
from .comparison import *
from .conversion import *
from .creation import *
from .operators import *
from .products import *
from .reduction import *
from .unary import *

__getattr__ = _lazy_names(__name__)
__all__ = [name for name, value in vars().items() if callable(value) and not name.startswith("_")]
