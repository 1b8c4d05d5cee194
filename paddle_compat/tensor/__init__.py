"""Functions of tensors. Importing this attaches Tensor's methods and operators."""

from .._core.namespace import lazy_names as _lazy_names
from . import indexing, memory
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
