"""The keywords that Paddle 3 added to many functions at once, such as `out=` and `device=`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from .._core import unique_name
from .._core.checks import check_type
from .._core.place import as_place, on_place
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import write_to

Function = Callable[..., Any]

#: For each result of `with_out`, the function inside it, which is all that a plain dygraph call needs.
WITHOUT_OUT: dict[Function, Function] = {}


def _rename(result: Any, name: str, arguments: list[Any]) -> None:
    """A variable made with `name="a"` is called `a.tmp_0`, and can be fetched so."""
    check_type(name, "name", str)
    if isinstance(result, Tensor) and not any(result is given for given in arguments):
        result.name = unique_name.generate(f"{name}.tmp")


def write_out(out: Any, result: Any) -> Any:
    check_type(out, "out", (tuple, list) if isinstance(result, tuple) else Tensor)
    return tuple(map(write_to, out, result)) if isinstance(result, tuple) else write_to(out, result)


def with_out(function: Function) -> Function:
    """Also accept `out=`, and honour `name=`."""
    code = inspect.unwrap(function).__code__
    positional = code.co_varnames[: code.co_argcount]
    name_at = positional.index("name") if "name" in positional else len(positional)

    @wraps(function)
    def flexible(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        if state.static:
            name = args[name_at] if len(args) > name_at else kwargs.get("name")
            if name is not None:
                _rename(result, name, [*args, *kwargs.values()])
        return result if out is None else write_out(out, result)

    WITHOUT_OUT[flexible] = function
    return flexible


def creator(function: Function) -> Function:
    """For a function that makes a tensor: `with_out`, and `device=`, `requires_grad=` and `pin_memory=`."""
    inner = with_out(function)
    # `zeros(2, 3)` stands for `zeros([2, 3])`.
    takes_sizes = function.__code__.co_varnames[:3] == ("shape", "dtype", "name")

    @wraps(function)
    def flexible(
        *args: Any, device: Any = None, requires_grad: bool = False, pin_memory: bool = False, **kwargs: Any
    ) -> Tensor:
        if takes_sizes and len(args) > 1 and all(type(size) is int for size in args):
            args = (args,)
        if device is None:
            result = inner(*args, **kwargs)
        else:
            with on_place(place := as_place(device)):
                result = inner(*args, **kwargs)
            if not result._is_variable:
                result._t, result._place = result._t.to(place.device), place
        if pin_memory:
            result = result.pin_memory()
        if requires_grad:
            result.stop_gradient = False
        return result

    return flexible
