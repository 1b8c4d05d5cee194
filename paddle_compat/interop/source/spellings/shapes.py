"""Reshaping, joining, splitting and repeating."""

from collections.abc import Sequence

from ..expressions import Code, Text, Value, as_code, call, changed, code, spread
from ..sites import Input, Number, Result, Site, Spelled, Unpacked, one_or_all, spells
from ..weights import construction


@spells("reshape2 reshape", dynamic="shape")
def reshape(site: Site, x: Input, *, shape: Sequence[Number]) -> Result:
    if 0 in shape[x.ndim :] or 0 in x.shape:
        return None
    own = [
        size == 0 or site.made_by(size, "{}.shape[{}]") == (x, as_code(axis))
        for axis, size in enumerate(shape)
    ]
    sizes: list[Number | Code] = [
        site.size(x, axis) if own[axis] else size for axis, size in enumerate(shape)
    ]
    for axis, size in enumerate(shape[: x.ndim]):
        if site.is_data(size):  # If it turns out to be 0, it copies the input's size too.
            sizes[axis] = code("{} or {}", size, site.size(x, axis))
    kept = [*own, False].index(False)
    if 1 < kept < len(shape) and not any(own[kept:]):
        if kept == len(shape) - 1 < x.ndim - 1:
            return call(".flatten", x, kept)
        if kept == x.ndim - 1 < len(shape) - 1:
            return call(".unflatten", x, kept, tuple(sizes[kept:]))
    return call(".reshape", x, *spread(sizes))


def like_swapped(x: Input, a: int, b: int) -> Value:
    """A new local, of the shape that `x` has with two axes swapped."""
    return Value("out", tuple(x.shape[{a: b, b: a}.get(axis, axis)] for axis in range(x.ndim)), x.dtype)


def swapped(site: Site, x: Input, a: int, b: int) -> Code:
    """A second swap of the same axes undoes the first."""
    earlier = site.made_by(x, "{}.transpose({}, {})")
    if earlier and earlier[1:] == (Text(str(a)), Text(str(b))) and isinstance(earlier[0], Value):
        return earlier[0]
    return call(".transpose", x, a, b)


@spells("transpose2 transpose")
def transpose(site: Site, x: Input, *, axis: Sequence[int]) -> Result:
    moved = [i for i, a in enumerate(axis) if a % len(axis) != i]
    return x if not moved else swapped(site, x, *moved) if len(moved) == 2 else call(".permute", x, *axis)


@spells("squeeze2 squeeze")
def squeeze(site: Site, x: Input, *, axes: Sequence[int]) -> Result:
    if len({axis % max(x.ndim, 1) for axis in axes}) < len(axes):
        return None
    if (earlier := site.made_by(x, "{}.unsqueeze({})")) and [*map(as_code, axes)] == [earlier[1]]:
        return earlier[0]
    return call(".squeeze", x, one_or_all(axes)) if axes else call(".squeeze", x)


@spells("unsqueeze2 unsqueeze")
def unsqueeze(site: Site, x: Input, *, axes: Sequence[int]) -> Result:
    if len(axes) > 1 and axes[0] >= 0 and list(axes) == sorted(set(axes)):
        return code(f"{{}}[{', '.join('None' if i in axes else ':' for i in range(axes[-1] + 1))}]", x)
    result = as_code(x)
    for axis in axes:
        result = call(".unsqueeze", result, axis)
    return result


@spells("flatten_contiguous_range")
def flatten(site: Site, x: Input, *, start_axis: int, stop_axis: int) -> Result:
    stop = -1 if stop_axis == x.ndim - 1 else stop_axis
    made = construction(
        "nn.Flatten", start_dim=start_axis, end_dim=stop, defaults={"start_dim": 1, "end_dim": -1}
    )
    return Spelled(
        call(".flatten", x, *([start_axis, stop] if stop != -1 else [start_axis] * bool(start_axis))), made
    )


@spells("flatten2 flatten")
def flatten_to_matrix(site: Site, x: Input, *, axis: int) -> Result:
    return flatten(site, x, start_axis=1, stop_axis=-1) if axis == 1 < x.ndim else None


@spells("concat", dynamic="axis", loose=True)
def concat(site: Site, xs: Sequence[Input], *, axis: Number) -> Result:
    if xs[0].is_list or any(0 in x.shape for x in xs):
        return None
    return xs[0] if len(xs) == 1 else call("torch.cat", list(xs), **changed({"dim": 0}, dim=axis))


@spells("stack")
def stack(site: Site, xs: Sequence[Input], *, axis: int) -> Result:
    return call("torch.stack", list(xs), **changed({"dim": 0}, dim=axis))


@spells("split", dynamic="sections")
def split(site: Site, x: Input, *, sections: Sequence[Number], num: int, axis: int) -> Result:
    if num > 0:
        return Unpacked(call(".chunk", x, num, dim=axis))
    known = [size for size in sections if size != -1]
    rest = code(" - ".join(["{}.shape[{}]", *["{}"] * len(known)]), x, axis, *known)
    return Unpacked(call(".split", x, [rest if size == -1 else size for size in sections], dim=axis))


@spells("unbind unstack", ignores="num")
def unbind(site: Site, x: Input, *, axis: int) -> Result:
    return Unpacked(call(".unbind", x, axis))


@spells("meshgrid")
def meshgrid(site: Site, xs: Sequence[Input]) -> Result:
    return Unpacked(call("torch.meshgrid", *xs, indexing="ij"))


@spells("expand_v2", dynamic="shape")
def expand(site: Site, x: Input, *, shape: Sequence[Number]) -> Result:
    return call(".expand", x, *spread(shape))


@spells("expand_as_v2")
def expand_as(site: Site, x: Input, y: Input | None, *, target_shape: Sequence[int]) -> Result:
    return expand(site, x, shape=target_shape) if y is None else call(".expand_as", x, y)


@spells("tile", dynamic="repeat_times")
def tile(site: Site, x: Input, *, repeat_times: Sequence[Number]) -> Result:
    return call(".tile", x, *spread(repeat_times))


@spells("expand", dynamic="expand_times")
def repeat(site: Site, x: Input, *, expand_times: Sequence[Number]) -> Result:
    return call(".repeat", x, *spread(expand_times))


@spells("flip reverse")
def flip(site: Site, x: Input, *, axis: Sequence[int]) -> Result:
    is_plain = axis and not x.is_list and len({a % max(x.ndim, 1) for a in axis}) == len(axis)
    return call(".flip", x, *axis) if is_plain else None


@spells("roll", dynamic="shifts")
def roll(site: Site, x: Input, *, shifts: Sequence[Number], axis: Sequence[int]) -> Result:
    return call(".roll", x, tuple(shifts), dims=tuple(axis))


@spells("tril_triu")
def triangle(site: Site, x: Input, *, diagonal: int, lower: bool) -> Result:
    return call(".tril" if lower else ".triu", x, *[diagonal] * bool(diagonal))


@spells("pixel_shuffle")
def pixel_shuffle(site: Site, x: Input, *, upscale_factor: int) -> Result:
    made = construction("nn.PixelShuffle", upscale_factor=upscale_factor)
    return Spelled(call("F.pixel_shuffle", x, upscale_factor), made)
