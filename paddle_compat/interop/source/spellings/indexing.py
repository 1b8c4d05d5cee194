"""Slices, gathers, writes to part of a tensor, and lists of tensors."""

import math
from collections.abc import Sequence

import torch

from ..expressions import Code, Value, as_code, call, changed, code
from ..printing import APPENDED
from ..sites import Input, Number, Numbers, Result, Site, spells
from ..statements import Store

#: Paddle writes "to the end" as a large number.
_NO_END = 2**31 - 1


def _indexed(
    x: Input,
    axes: Sequence[int],
    starts: Sequence[Number],
    ends: Sequence[Number],
    steps: Sequence[Number],
    dropped: Sequence[int],
) -> Code | None:
    rank = 1 if x.is_list else x.ndim
    is_forward = all(isinstance(step, int) and step > 0 for step in steps)
    if not (
        is_forward
        and len(axes) == len(starts) == len(ends) == len(steps)
        and all(-rank <= a < rank for a in axes)
    ):
        return None
    parts: dict[int, tuple[str, list[Number]]] = {}
    for axis, start, end, step in zip(axes, starts, ends, steps):
        bounds = (
            [start] * (start != 0),
            [end] * (isinstance(end, Value) or end < _NO_END),
            [step] * (step != 1),
        )
        text = ":".join("{}" * len(bound) for bound in bounds[: 2 + (step != 1)])
        parts[axis % rank] = (
            ("{}", [start]) if axis in dropped else (text, [n for bound in bounds for n in bound])
        )
    cut = [axis for axis in sorted(parts) if parts[axis][0] != ":"]
    if not cut:
        return code("{}[:]", x) if x.is_list else x if isinstance(x, Value) else None
    first = cut[0] if cut[0] > 1 and cut[-1] == rank - 1 else 0
    chosen = [parts.get(axis, (":", [])) for axis in range(first, cut[-1] + 1)]
    key = ", ".join(["..."] * bool(first) + [text for text, _ in chosen])
    return code(f"{{}}[{key}]", x, *(n for _, numbers in chosen for n in numbers))


@spells("slice strided_slice", dynamic="starts ends")
def sliced(
    site: Site,
    x: Input,
    *,
    axes: Sequence[int],
    starts: Sequence[Number],
    ends: Sequence[Number],
    decrease_axis: Sequence[int],
    strides: Sequence[int] | None = None,
) -> Result:
    return _indexed(x, axes, starts, ends, [1] * len(axes) if strides is None else strides, decrease_axis)


@spells("set_value", dynamic="starts ends")
def set_value(
    site: Site,
    x: Input,
    value: Input | None,
    *,
    axes: Sequence[int],
    starts: Sequence[Number],
    ends: Sequence[Number],
    steps: Sequence[int],
    decrease_axes: Sequence[int],
    shape: Sequence[int],
    values: Sequence[float],
) -> Result:
    out = Value(site.result.hint, x.shape, x.dtype)
    place = _indexed(out, axes, starts, ends, steps or [1] * len(axes), decrease_axes)
    if place is None or value is None and (len(values) != 1 or math.prod(shape) != 1):
        return None
    is_single = isinstance(value, Numbers) and len(value.items) == 1
    given = values[0] if value is None else value.written[0] if is_single else value  # type: ignore[union-attr]
    site.bind(call(".clone", x), out)
    site.add(Store(code("{}[...]", out) if place is out else place, as_code(given), out))
    return out


def _along(x: Input, axis: int, index: Input | Code) -> Result:
    return code(f"{{}}[{':, ' * (axis % x.ndim)}{{}}]", x, index) if -x.ndim <= axis < x.ndim else None


@spells("gather")
def gather(site: Site, x: Input, index: Input, *, axis: int) -> Result:
    if isinstance(index, Numbers) and index.items:
        return _along(x, axis, as_code(list(index.items) if index.ndim else index.items[0]))
    return _along(x, axis, index if index.ndim < 2 else call(".flatten", index))


@spells("index_select")
def index_select(site: Site, x: Input, index: Input, *, dim: int) -> Result:
    return _along(x, dim, index if index.ndim == 1 else call(".reshape", index, -1))


@spells("gather_nd")
def gather_nd(site: Site, x: Input, index: Input) -> Result:
    return code("{}[{}.unbind(-1)]", x, index) if index.ndim and index.shape[-1] > 0 else None


@spells("index_sample")
def index_sample(site: Site, x: Input, index: Input) -> Result:
    return call(".gather", x, 1, index if index.dtype is torch.int64 else call(".long", index))


@spells("masked_select")
def masked_select(site: Site, x: Input, mask: Input) -> Result:
    return call(".masked_select", x, mask)


@spells("where_index")
def nonzero(site: Site, x: Input) -> Result:
    return call(".nonzero", x)


def whole(site: Site, x: Input) -> Number:
    """A tensor of one integer, as a Python number."""
    return x.items[0] if isinstance(x, Numbers) else site.number(code("int({})", x), "index")


@spells("write_to_array", loose=True)
def write_to_array(site: Site, x: Input, index: Input, array: Input | None) -> Result:
    """Paddle leaves a gap before an item that is written past the end, and this doesn't."""
    at = whole(site, index)
    if array is None or site.made_by(array, "[]") is not None:
        return code("[{}]", x) if at == 0 else None
    if site.made_by(at, "len({})") == (array,):
        return code(APPENDED, array, x)
    return code("[*{}[:{}], {}, *{}[{} + 1 :]]", array, at, x, array, at)


@spells("read_from_array")
def read_from_array(site: Site, array: Input, index: Input) -> Result:
    return code("{}[{}]", array, whole(site, index))


@spells("lod_array_length")
def array_length(site: Site, array: Input) -> Result:
    if site.made_by(array, "[]") is not None:
        return Numbers((0,), 1, torch.int64)
    return Numbers((site.number(code("len({})", array), "count"),), 1, torch.int64)


@spells("tensor_array_to_tensor")
def join_array(site: Site, array: Input, *, axis: int, use_stack: bool) -> Result:
    return call("torch.stack" if use_stack else "torch.cat", array, **changed({"dim": 0}, dim=axis))
