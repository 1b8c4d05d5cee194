"""What rewritten code calls. With Python values each function does what the original syntax did."""

import math
from collections.abc import Callable, Iterable, Sized
from typing import Any, TypeGuard

from ... import tensor
from ..._core.errors import at_user_line
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops
from .branches import branch
from .calls import convert_call
from .effects import gradient_at_run_time
from .loops import loop
from .places import Changes, ConversionError, Unusable, touch
from .sequences import Span, span_of
from .values import as_array, as_condition, as_tensor

__all__ = ["Changes", "convert_call", "touch"]

#: A loop over a tensor's rows, or one that a tensor may end early, is unrolled up to this many steps.
_UNROLL = 32
_NOTHING = Changes([], [])


def _is_traced(value: object) -> TypeGuard[Tensor]:
    return state.static and isinstance(value, Tensor)


def if_(
    test: object, if_true: Callable[[], object], if_false: Callable[[], object], changes: Changes
) -> object:
    if _is_traced(test):
        return branch(test, if_true, if_false, changes)
    return if_true() if test else if_false()


def choose(test: object, if_true: Callable[[], object], if_false: Callable[[], object]) -> object:
    return if_(test, if_true, if_false, _NOTHING)


def and_(left: object, right: Callable[[], object]) -> object:
    if not _is_traced(left):
        return left and right()
    return choose(left, lambda: _truth(right()), lambda: as_condition(left))


def or_(left: object, right: Callable[[], object]) -> object:
    if not _is_traced(left):
        return left or right()
    return choose(left, lambda: as_condition(left), lambda: _truth(right()))


def _truth(value: object) -> Tensor | bool:
    return as_condition(value) if isinstance(value, Tensor) else bool(value)


def not_(value: object) -> Tensor | bool:
    return ops.logical_not(as_condition(value)) if _is_traced(value) else not value


def is_none(value: object, wanted: bool) -> Tensor | bool:
    if _is_traced(value) and getattr(value, "_may_be_unset", False):
        return ops.is_unset(value) if wanted else ops.logical_not(ops.is_unset(value))
    if isinstance(value, Unusable):
        value.refuse()
    return (value is None) is wanted


def assert_(test: object, why: Callable[[], object]) -> None:
    if _is_traced(test):
        getattr(ops, "assert")(as_condition(test), message=str(why() or ""))
    elif not test:
        raise AssertionError(*filter(None, [why()]))


def while_(test: Callable[[], object], body: Callable[[], object], changes: Changes) -> None:
    """Steps run in Python until the condition first depends on a tensor."""
    while not _is_traced(going := test()):
        if not going:
            return
        body()
    loop(test, body, changes, going)


def for_(
    items: Iterable[object], body: Callable[[object], object], going: Callable[[], object], changes: Changes
) -> None:
    span = span_of(items) if _is_traced(items) or isinstance(items, Span) else None
    if span is not None and (isinstance(span.length, Tensor) or span.length > _UNROLL):
        return _count(span, 0, body, going, changes)
    for done, item in enumerate(items):
        flag = going()
        if _is_traced(flag) and isinstance(items, range) and len(items) - done > _UNROLL:
            return _count(span_of(items), done, body, going, changes)
        if _is_traced(flag) and done > 100 * _UNROLL and not isinstance(items, Sized):
            raise ConversionError(
                at_user_line("A tensor decides when this loop over an endless iterator ends.")
            )
        if_(flag, lambda item=item: body(item), lambda: None, changes)  # type: ignore[misc]
        if going() is False:
            return


def _count(
    span: Span, first: int, body: Callable[[object], object], going: Callable[[], object], changes: Changes
) -> None:
    index = as_tensor(first)

    def test() -> object:
        return and_(going(), lambda: index < span.length)

    def step() -> None:
        body(span.item(ops.assign(index)))
        write_to(index, index + 1)

    loop(test, step, changes, test())


def shape_of(value: Any) -> object:
    """As in dygraph mode, a list. A size that isn't known yet is a tensor."""
    if not _is_traced(value):
        return value.shape
    sizes = tensor.shape(value) if -1 in value.shape else None
    return [sizes[axis] if sizes is not None and size < 0 else size for axis, size in enumerate(value.shape)]


def size_of(value: Any) -> object:
    if not (_is_traced(value) and value._is_variable):
        return value.size
    return value.numel() if -1 in value.shape else math.prod(value.shape)


def grad_of(value: Any) -> object:
    return gradient_at_run_time(value) if _is_traced(value) else value.grad


def item(container: Any, index: object) -> object:
    """A list indexed by a tensor becomes a tensor array."""
    if not (_is_traced(index) and isinstance(container, list | tuple)):
        return container[index]
    if (array := as_array(list(container))) is None:
        raise ConversionError(at_user_line("A tensor can only index a list of tensors or numbers."))
    return tensor.array_read(array, index)
