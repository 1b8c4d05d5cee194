"""Nested structures, version checks, the weights cache and DLPack."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from .arguments import *
from .installation import *
from .nests import *

if TYPE_CHECKING:
    from .._editor.utils import *

__getattr__ = _lazy_names(
    __name__,
    {
        "utils.arguments": "_contain_var _is_symmetric_padding",
        "utils.plot": "Ploter",
    },
)
