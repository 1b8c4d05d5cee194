"""torch's orders of arguments and names of results, which Paddle 3 has beside its own."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

from .._core.state import state
from .._core.tensor import Tensor
from ._arguments import INTEGER

Function = TypeVar("Function", bound=Callable[..., Any])


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


def sizes_one_by_one(first: Any, second: Any, more: tuple[Any, ...]) -> Any:
    """The list that `x.reshape(2, 3, 4)` stands for, where a size may be a tensor. Any other call gives `first`."""
    if isinstance(first, (*INTEGER, Tensor)) and isinstance(second, (*INTEGER, Tensor)):
        return [first, second, *more]
    return [first] if isinstance(first, INTEGER) else first


def or_torchs_order(position: int, kinds: Any, names: str) -> Callable[[Function], Function]:
    """A value of `kinds` at `position` means that the arguments from there on are the parameters in `names`."""
    parameters = names.split()

    def decorate(function: Function) -> Function:
        @wraps(function)
        def either(*args: Any, **kwargs: Any) -> Any:
            fits = position < len(args) <= position + len(parameters)
            if fits and isinstance(args[position], kinds) and state.level.sizes_as_in_torch:
                return function(*args[:position], **dict(zip(parameters, args[position:])), **kwargs)
            return function(*args, **kwargs)

        return cast(Function, either)

    return decorate
