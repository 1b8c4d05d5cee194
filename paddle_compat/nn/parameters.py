"""ParamAttr, and making a parameter from one."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from .._core import unique_name
from .._core.checks import check_type
from .._core.dtype import COMPLEX, FLOAT, as_dtype, torch_dtype
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.program import Program, default_main_program
from .._graph.storage import new_parameter
from .initializer import Constant, Initializer, XavierUniform
from .initializer.base import global_initializers
from .lazy import LazyGuard, lazy_parameter

#: Each `dygraph.guard` has a default program of its own.
_made: WeakKeyDictionary[Program, WeakValueDictionary[int, Tensor]] = WeakKeyDictionary()


def dygraph_parameters() -> list[Tensor]:
    """The living parameters of this dygraph guard, which an optimizer of 1.6 trains if it is given none."""
    return list(_made.get(default_main_program(), {}).values())


class ParamAttr:
    """How a parameter is named, initialized and trained."""

    def __init__(
        self,
        name: str | None = None,
        initializer: Any = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = True,
        need_clip: bool = True,
        *,
        gradient_clip: Any = None,
    ) -> None:
        self.gradient_clip = gradient_clip  # Until 1.7, a parameter could bring its own clipping.
        check_type(name, "name", (str, type(None)))
        check_type(learning_rate, "learning_rate", (float, int))
        if name == "":
            raise ValueError("A ParamAttr's name can't be empty.")
        self.name, self.initializer, self.learning_rate = name, initializer, learning_rate
        self.regularizer, self.trainable = regularizer, trainable
        self.do_model_average, self.need_clip = do_model_average, need_clip

    def _weight(self, name: str, shape: list[int], initializer: Any, make: Callable[..., Any]) -> Any:
        """What the layer gets. A subclass may compute it from several parameters."""
        return make(name, shape, initializer)

    @staticmethod
    def _to_attr(arg: Any) -> Any:
        """What layers accept for `weight_attr`, as a ParamAttr, a list of them, or False for no parameter."""
        if arg is False or isinstance(arg, ParamAttr):
            return arg
        if arg is None or arg is True:
            return ParamAttr()
        if isinstance(arg, list | tuple):
            return [ParamAttr._to_attr(item) for item in arg]
        if isinstance(arg, str):
            return ParamAttr(name=arg)
        if isinstance(arg, Initializer):
            return ParamAttr(initializer=arg)
        if hasattr(arg, "_coeff"):
            return ParamAttr(regularizer=arg)
        raise TypeError(f"Expected a ParamAttr, a name, an initializer or a regularizer, not {arg!r}.")


def make_parameter(
    owner: str,
    attr: Any,
    shape: Sequence[int],
    dtype: Any,
    is_bias: bool = False,
    default_initializer: Any = None,
    for_one_call: bool = True,
) -> Any:
    """A parameter named after its owner, as in `linear_0.w_0`, or None if `attr` is False.

    `for_one_call` says that the owner is a call to a layer function, which goes on to use the parameter.
    """
    attr, dtype = ParamAttr._to_attr(attr), as_dtype(dtype)
    if attr is False:
        return None
    initializer = attr.initializer or global_initializers[is_bias] or default_initializer
    if initializer is None:
        if not is_bias and torch_dtype(dtype) not in FLOAT | COMPLEX:
            raise TypeError(f"A parameter of dtype {dtype} needs an initializer.")
        initializer = Constant(0.0) if is_bias else XavierUniform()
    name = attr.name or unique_name.generate(f"{owner}.{'b' if is_bias else 'w'}")
    new = lazy_parameter if LazyGuard.active and not state.static else new_parameter

    def make(name: str, shape: list[int], initializer: Any) -> Any:
        parameter: Any = new(name, shape, dtype, initializer)
        parameter.trainable = bool(attr.trainable)
        parameter.optimize_attr = {"learning_rate": attr.learning_rate}
        parameter.regularizer, parameter.need_clip = attr.regularizer, attr.need_clip
        parameter.do_model_average = attr.do_model_average
        if clip := getattr(attr, "gradient_clip", None):
            parameter._own_clip = clip
        if for_one_call and parameter._is_variable:
            parameter._made_by = owner
        if not parameter._is_variable:
            _made.setdefault(default_main_program(), WeakValueDictionary())[id(parameter)] = parameter
        return parameter

    return attr._weight(name, [int(size) for size in shape], initializer, make)


def create_parameter(
    shape: Sequence[int],
    dtype: Any,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Any = None,
) -> Any:
    """A parameter that belongs to no layer."""
    tensors = () if state.static else (Tensor,)
    check_type(shape, "shape", (list, tuple, np.ndarray, *tensors))
    for size in shape:
        check_type(size, "Each size in shape", (int, np.integer, *tensors))
    if state.static:  # Dygraph also takes an initializer or a name, as a layer does.
        check_type(attr, "attr", (ParamAttr, type(None)))
    check_type(default_initializer, "default_initializer", (Initializer, type(None)))
    owner = unique_name.generate("create_parameter")
    return make_parameter(
        owner, attr or ParamAttr(name=name), shape, dtype, is_bias, default_initializer, False
    )
