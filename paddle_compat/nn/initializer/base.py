"""The initializer protocol, and the global defaults."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from typing import Any

from ..._core.checks import check_type
from ..._core.dtype import VarType
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.program import default_main_program
from ..._graph.storage import initializing, write_to
from ..._ops import ops

__all__ = ["Initializer", "set_global_initializer"]


class Initializer:
    """A subclass defines `_make`. Users' subclasses may define `forward` or `__call__` instead."""

    #: The types for which Paddle makes float32 values and casts them.
    _cast_to: Collection[VarType] = ()

    def __call__(self, param: Any, block: Any = None) -> Any:
        return self.forward(param, block)

    def forward(self, param: Any, block: Any = None) -> Any:
        """Set `param`. For a static variable, returns the op that does it."""
        block = (block or param.block) if param._is_variable else None
        casts = param.dtype in self._cast_to
        mode = (
            nullcontext() if state.static == param._is_variable else state.changed(static=param._is_variable)
        )
        with mode, initializing(block):
            value = self._make(list(param.shape), VarType.FP32 if casts else param.dtype)
            written = write_to(param, ops.cast(value, out_dtype=param.dtype) if casts else value)
        if casts and param._is_variable:
            written.op._set_attr("in_dtype", VarType.FP32)
        return written.op if param._is_variable else None

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        """A first value, made by calling ops."""
        raise NotImplementedError(f"{type(self).__name__} must define forward.")


def op_seed(seed: int = 0) -> int:
    """The `seed` attribute for a random op: its own, or else the program's, even in dygraph mode."""
    return seed or default_main_program().random_seed


#: What `set_global_initializer` chose, keyed on whether the parameter is a bias.
global_initializers: dict[bool, Initializer | None] = {False: None, True: None}


def set_global_initializer(weight_init: Initializer | None, bias_init: Initializer | None = None) -> None:
    """Replace the layers' defaults. A ParamAttr's own initializer still wins."""
    check_type(weight_init, "weight_init", (Initializer, type(None)))
    check_type(bias_init, "bias_init", (Initializer, type(None)))
    global_initializers.update({False: weight_init, True: bias_init})
