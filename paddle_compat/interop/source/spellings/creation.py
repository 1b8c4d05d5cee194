"""New tensors."""

from collections.abc import Sequence

import torch

from ...._core.dtype import torch_dtype
from ..expressions import DEVICE, Value, call, changed, code, spread
from ..sites import Input, Number, Numbers, Result, Site, spells
from .arithmetic import converted


def _fill(value: Number, dtype: torch.dtype) -> tuple[str, list[Number]] | None:
    """Which of torch's functions fills with that value, and the arguments that it needs for it."""
    if isinstance(value, Value):
        return "full", [value]
    if value in (0, 1):
        return "ones" if value else "zeros", []
    if dtype.is_floating_point:
        fits = abs(value) <= torch.finfo(dtype).max or abs(value) == torch.inf
        return ("full", [float(value)]) if fits else None
    fits = dtype in (torch.int32, torch.int64) and abs(value) < torch.iinfo(dtype).max
    return ("full", [int(value)]) if fits else None


@spells("fill_constant", dynamic="shape value")
def fill_constant(
    site: Site, *, shape: Sequence[Number], value: Number, str_value: str, dtype: int
) -> Result:
    if str_value:
        value = int(str_value) if str_value.lstrip("-").isdigit() else float(str_value)
    if (fill := _fill(value, kind := torch_dtype(dtype))) is None:
        return None
    name, given = fill
    options = changed({"dtype": None if isinstance(value, Value) else torch.float32}, dtype=kind)
    sizes = [tuple(shape)] if given or not shape else shape
    return call(f"torch.{name}", *sizes, *given, **options, device=DEVICE)


@spells("fill_any_like", dynamic="value")
def fill_like(site: Site, x: Input, *, value: Number, dtype: int) -> Result:
    kind = x.dtype if dtype == -1 else torch_dtype(dtype)
    if kind is None or (fill := _fill(value, kind)) is None:
        return None
    return call(f"torch.{fill[0]}_like", x, *fill[1], **changed({"dtype": x.dtype}, dtype=kind))


@spells("fill_zeros_like")
def zeros_like(site: Site, x: Input) -> Result:
    return call("torch.zeros_like", x)


@spells("range", loose=True)
def arange(site: Site, *bounds: Input) -> Result:
    numbers: list[Number | None] = []
    for bound in bounds:
        item = bound.items[0] if isinstance(bound, Numbers) else None
        if isinstance(item, Value) and item.number is float:
            item = (site.made_by(item, "float({})") or [None])[0]  # type: ignore[assignment]
        if item is None and bound.dtype in (torch.int32, torch.int64):
            item = site.number(code("int({})", bound))
        numbers.append((int(item) if item % 1 == 0 else None) if isinstance(item, float) else item)
    start, end, step = numbers
    if None in numbers:
        return None
    given = numbers if step != 1 else [start, end] if start != 0 else [end]
    return call(
        "torch.arange", *given, **changed({"dtype": torch.int64}, dtype=bounds[0].dtype), device=DEVICE
    )


@spells("one_hot_v2", dynamic="depth")
def one_hot(site: Site, ids: Input, *, depth: Number, dtype: int) -> Result:
    hot = call("F.one_hot", ids if ids.dtype is torch.int64 else call(".long", ids), depth)
    return hot if torch_dtype(dtype) is torch.int64 else converted(hot, torch_dtype(dtype))


def _drawn(function: str, shape: Sequence[Number], dtype: int, factor: float, offset: float) -> Result:
    options = changed({"dtype": torch.float32}, dtype=torch_dtype(dtype))
    drawn = call(function, *spread(shape), **options, device=DEVICE)
    scaled = drawn if factor == 1 else code("{} * {}", drawn, factor)
    return scaled if offset == 0 else code("{} + {}", scaled, offset)


@spells("uniform_random", dynamic="shape")
def uniform(site: Site, *, shape: Sequence[Number], min: float, max: float, dtype: int) -> Result:
    return _drawn("torch.rand", shape, dtype, max - min, min)


@spells("gaussian_random", dynamic="shape")
def normal(site: Site, *, shape: Sequence[Number], mean: float, std: float, dtype: int) -> Result:
    return _drawn("torch.randn", shape, dtype, std, mean)
