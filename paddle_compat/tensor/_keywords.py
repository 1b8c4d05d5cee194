"""The keywords that Paddle 3 added to many functions at once, in PyTorch's spelling."""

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

#: A keyword, and the parameters that it can stand for.
_ALIASES = {
    "input": ("x", "arr"),
    "other": ("y",),
    "exponent": ("y",),
    "dim": ("axis",),
    "dims": ("axis", "repeat_times"),
    "start_dim": ("start_axis",),
    "end_dim": ("stop_axis",),
    "tensors": ("x",),
    "ord": ("p",),
    "A": ("x",),
    "B": ("y",),
    "mat2": ("y",),
    "vec2": ("y",),
    "size": ("shape",),
    "end": ("y", "stop"),
    "steps": ("num",),
    "diagonal": ("offset",),
    "n": ("num_rows",),
    "m": ("num_columns",),
}


def _respelled(function: Function, kwargs: dict[str, Any]) -> dict[str, Any]:
    code = function.__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    for alias in kwargs.keys() & _ALIASES.keys() - {*parameters}:
        if name := next((name for name in _ALIASES[alias] if name in parameters), None):
            if name in kwargs:
                raise ValueError(f"{function.__name__} was given both {name} and its alias {alias}.")
            kwargs[name] = kwargs.pop(alias)
    return kwargs


def _rename(result: Any, name: str, arguments: list[Any]) -> None:
    """A variable made with `name="a"` is called `a.tmp_0`, and can be fetched so."""
    check_type(name, "name", str)
    if isinstance(result, Tensor) and not any(result is given for given in arguments):
        result.name = unique_name.generate(f"{name}.tmp")


def with_out(function: Function) -> Function:
    """Also accept `out=`, and the aliases `input`, `other`, `dim` and the like, and honour `name=`."""
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    name_at = positional.index("name") if "name" in positional else len(positional)

    @wraps(function)
    def flexible(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        result = function(*args, **_respelled(function, kwargs)) if kwargs else function(*args)
        if state.static:
            name = args[name_at] if len(args) > name_at else kwargs.get("name")
            if name is not None:
                _rename(result, name, [*args, *kwargs.values()])
        if out is None:
            return result
        check_type(out, "out", (tuple, list) if isinstance(result, tuple) else Tensor)
        return tuple(map(write_to, out, result)) if isinstance(result, tuple) else write_to(out, result)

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
