"""`len`, `range`, `enumerate` and `zip`, where a length may be a tensor."""

from collections.abc import Callable, Iterable, Iterator, Reversible, Sized
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeGuard, TypeVar

from ... import tensor
from ..._core.errors import at_user_line
from ..._core.tensor import Tensor
from ...tensor.array import is_array
from .places import ConversionError
from .values import as_array, as_tensor

T = TypeVar("T")


@dataclass
class Span:
    """Something to loop over: how many items it has, and how to get one by its index."""

    length: int | Tensor
    item: Callable[[int | Tensor], object]

    def __iter__(self) -> Iterator[object]:
        if isinstance(self.length, Tensor):
            raise ConversionError(
                at_user_line("Only a `for` statement can loop over a length that a tensor holds.")
            )
        return map(self.item, range(self.length))


def length(value: Span | Sized) -> int | Tensor:
    if isinstance(value, Span):
        return value.length
    if is_array(value):
        return _scalar(tensor.array_length(value))
    return (
        _scalar(tensor.shape(value)[0])
        if isinstance(value, Tensor) and value.shape[:1] == (-1,)
        else len(value)
    )


def _scalar(value: T) -> T | Tensor:
    return value.reshape([]).astype("int64") if isinstance(value, Tensor) else value


def span_of(items: Iterable[object]) -> Span:
    if isinstance(items, Span):
        return items
    if isinstance(items, range):
        return Span(len(items), lambda i: items.start + i * items.step)
    if is_array(items):
        return Span(length(items), lambda i: tensor.array_read(items, i))
    if isinstance(items, Tensor):
        return Span(length(items), lambda i: items[i] if isinstance(i, int) else _row(items, i))
    listed = list(items)
    return Span(len(listed), lambda i: listed[i] if isinstance(i, int) else _element(listed, i))


def _row(items: Tensor, index: Tensor) -> Tensor:
    return tensor.gather(items, index.reshape([1])).squeeze(0)


def _element(items: list[object], index: Tensor) -> Tensor:
    if (array := as_array(items)) is None:
        raise ConversionError(
            at_user_line("A loop of a length that a tensor holds can only take tensors or numbers.")
        )
    return tensor.array_read(array, index)


def _is_span(value: object) -> TypeGuard[Tensor | Span]:
    return isinstance(value, Tensor | Span)


def range_(*bounds: Any) -> range | Span:
    if not any(map(_is_span, bounds)):
        return range(*bounds)
    given = [_scalar(bound) for bound in bounds]
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
    steps = tensor.ceil(as_tensor(stop - start).astype("float64") / as_tensor(step).astype("float64"))
    return Span(steps.clip(min=0).astype("int64"), lambda i: start + i * step)


def enumerate_(iterable: Iterable[object], start: int = 0) -> Iterator[tuple[int, object]] | Span:
    if not _is_span(iterable):
        return enumerate(iterable, start)
    span = span_of(iterable)
    return Span(span.length, lambda i: (i + start, span.item(i)))


def zip_(*iterables: Iterable[object], **options: bool) -> Iterator[tuple[object, ...]] | Span:
    if options or not any(_is_span(x) and isinstance(length(x), Tensor) for x in iterables):
        return zip(*iterables, **options)
    spans = [span_of(items) for items in iterables]
    shortest = reduce(tensor.minimum, (as_tensor(span.length) for span in spans))
    return Span(shortest, lambda i: tuple(span.item(i) for span in spans))


def reversed_(items: Reversible[object]) -> Iterator[object] | Span:
    if not _is_span(items):
        return reversed(items)
    span = span_of(items)
    return Span(span.length, lambda i: span.item(span.length - 1 - i))
