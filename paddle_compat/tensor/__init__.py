"""Functions of tensors. Importing this attaches Tensor's methods and operators."""

import sys as _sys
from types import ModuleType as _ModuleType

from .._core.namespace import lazy_names as _lazy_names
from .._core.tensor import Tensor as _Tensor
from . import complex_package as _complex_package
from . import conversion, indexing, memory, sparse_arithmetic, sparsity
from ._signatures import follow_releases as _follow_releases
from .arithmetic import *
from .array import *
from .attributes import *
from .comparison import *
from .contractions import *
from .conversion import *
from .counting import *
from .creation import *
from .cumulative import *
from .decompositions import *
from .gathering import *
from .gradients import *
from .joining import *
from .norms import *
from .operators import *
from .printing import *
from .products import *
from .random import *
from .reduction import *
from .repeating import *
from .reshaping import *
from .searching import *
from .slicing import *
from .solvers import *
from .statistics import *
from .torch_style import *
from .unary import *

_follow_releases(__name__, "", Tensor=_Tensor)
__getattr__ = _lazy_names(
    __name__,
    {
        "tensor": """manipulation.fill_diagonal_tensor manipulation.fill_diagonal_tensor_
            manipulation.tensor_array_to_tensor manipulation.transpose ops.tanh""",
        "tensor.axis_arithmetic": """math._add_with_axis math._divide_with_axis math._multiply_with_axis
            math._subtract_with_axis""",
    },
)
__all__ = [name for name, value in vars().items() if callable(value) and not name.startswith("_")]


class _Callable(_ModuleType):
    """From Paddle 3, `paddle.tensor` is a function too."""

    __call__ = staticmethod(conversion.tensor)


_sys.modules[__name__].__class__ = _Callable
