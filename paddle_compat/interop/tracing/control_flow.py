"""Paddle's `while` and `conditional_block` on the markers, with values that may be unset, lists, or change shape."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ... import _torch_private as private
from .arrays import Array, Packed, fixed_sizes, packed
from .forms import Unconvertible, is_fixed
from .markers import FREE, branch, common_sizes, given, is_free, loop, mark

Value = Tensor | Array | None


class Layout(NamedTuple):
    """What all the values have in common that one variable takes. For a list, `sizes` are its items'."""

    is_array: bool
    dtype: torch.dtype
    sizes: list[int]

    def fits(self, other: "Layout") -> bool:
        return (self.is_array, self.dtype, len(self.sizes)) == (other.is_array, other.dtype, len(other.sizes))

    def is_number(self) -> bool:
        return not self.is_array and is_fixed(*self.sizes) and self.sizes in ([], [1])

    def tensors(self, value: Value) -> list[Tensor]:
        """A value of another kind is one that nothing reads, and becomes zeros."""
        own = layout_of(value)
        if self.is_array:
            array = packed(value if own and self.fits(own) else None, self.dtype, self.sizes)  # type: ignore[arg-type]
            return [array.flat, array.table]
        if isinstance(value, Tensor) and own and (self.fits(own) or (self.is_number() and own.is_number())):
            return [value if self.fits(own) else value.to(self.dtype).reshape(self.sizes)]
        return [torch.zeros([max(size, 0) for size in fixed_sizes(self.sizes)], dtype=self.dtype)]

    def tensor_sizes(self) -> list[list[int]]:
        return [[FREE], [FREE, len(self.sizes) + 1]] if self.is_array else [self.sizes]

    def value(self, tensors: Iterator[Tensor]) -> Value:
        return Packed(next(tensors), next(tensors), self.sizes) if self.is_array else next(tensors)


def layout_of(value: Value) -> Layout | None:
    if isinstance(value, Tensor):
        return Layout(False, value.dtype, list(value.shape))
    if isinstance(value, Packed):
        return Layout(True, value.flat.dtype, value.sizes)
    items = [item for item in value or () if item is not None]
    sizes = fixed_sizes(items[0].shape) if items else []
    for item in items:
        sizes = common_sizes(sizes, item.shape)
    return Layout(True, items[0].dtype, sizes) if items else None


def _joined(a: Layout | None, b: Layout | None, name: str) -> Layout | None:
    """Where they are of two kinds, a lone number is Paddle's stand-in for a variable that isn't set yet."""
    if a and b and a.fits(b):
        return a._replace(sizes=common_sizes(a.sizes, b.sizes))
    if a and b and not (a.is_number() or b.is_number()):
        raise Unconvertible(f"the variable {name!r} changes its type or its number of axes")
    return a if b is None or (a and b.is_number() and not a.is_number()) else b


def _flat(layouts: Sequence[Layout | None], values: Sequence[Value]) -> list[Tensor]:
    return [x for layout, value in zip(layouts, values) if layout for x in layout.tensors(value)]


def _sizes(layouts: Sequence[Layout | None]) -> list[list[int]]:
    return [sizes for layout in layouts if layout for sizes in layout.tensor_sizes()]


def _values(
    layouts: Sequence[Layout | None], tensors: Sequence[Tensor], others: Sequence[Value]
) -> list[Value]:
    rest = iter(tensors)
    return [layout.value(rest) if layout else other for layout, other in zip(layouts, others)]


def _settled(
    first: Sequence[Value], body: Callable[[Sequence[Value]], Sequence[Value]], names: Sequence[str]
) -> list[Layout | None]:
    """Try the body, off the record, until it gives the kinds of value that it was given."""
    layouts, values = list(map(layout_of, first)), first
    with private.off_the_record():
        for _ in range(sum(len(x.sizes) if x else 1 for x in layouts) + 4):
            changed = False
            for i, (old, new) in enumerate(zip(layouts, map(layout_of, body(values)))):
                if (both := _joined(old, new, names[i])) and not (old and old.fits(both)):
                    layouts[i], changed = both._replace(sizes=fixed_sizes(both.sizes)), True
                elif old and both and list(map(is_free, old.sizes)) != list(map(is_free, both.sizes)):
                    layouts[i], changed = both, True
            if not changed:
                return layouts
            tensors = given(mark("loop", []), _flat(layouts, first), _sizes(layouts))
            values = _values(layouts, tensors, first)
    raise Unconvertible("its variables keep changing their kinds")


def while_loop(
    condition: Tensor,
    first: Sequence[Value],
    body: Callable[[Sequence[Value]], Sequence[Value]],
    names: Sequence[str],
    is_condition: int,
) -> list[Value]:
    """`body` takes the variables that change and gives them anew. The condition is one of them."""
    layouts = _settled(first, body, names)

    def step(*tensors: Tensor) -> list[Tensor]:
        values = body(_values(layouts, tensors, first))
        goes_on = values[is_condition]
        assert isinstance(goes_on, Tensor)
        return [goes_on.bool(), *_flat(layouts, values)]

    return _values(layouts, loop(condition.bool(), _flat(layouts, first), step, _sizes(layouts)), first)


def either(condition: Tensor, body: Callable[[bool], Sequence[Value]], names: Sequence[str]) -> list[Value]:
    """The values that `body(True)` or `body(False)` gives."""
    with private.off_the_record():
        tried = [list(map(layout_of, body(truth))) for truth in (True, False)]
    layouts = [_joined(a, b, name) for a, b, name in zip(*tried, names)]
    tensors = branch(
        condition.bool(), lambda: _flat(layouts, body(True)), lambda: _flat(layouts, body(False))
    )
    return _values(layouts, tensors, [None] * len(layouts))
