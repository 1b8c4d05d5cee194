"""Convolution, pooling, resizing and padding."""

import math
from collections.abc import Callable, Sequence

from ...._ops.windows import CHANNEL_LAST, padded, padding_pairs
from ..expressions import Code, Text, Value, as_code, call, changed, code
from ..sites import Copied, Input, Number, Result, Site, Spelled, is_float, one_or_all, spells
from ..weights import Weight, construction
from .dense import is_layers_own

_WINDOW = {"stride": 1, "padding": 0, "output_padding": 0, "dilation": 1, "groups": 1, "bias": True}


def in_torch_order(site: Site, x: Input, layout: str, spell: Callable[[Code], Code | Spelled]) -> Result:
    """torch's layers take the channels second."""
    if layout not in CHANNEL_LAST:
        return spell(as_code(x))
    earlier = site.made_by(x, "{}.movedim(1, -1)")
    out = spell(earlier[0] if earlier else code("{}.movedim(-1, 1)", x))
    return code("{}.movedim(1, -1)", site.tensor(out.value if isinstance(out, Spelled) else out))


def _sizes(x: Input, layout: str) -> tuple[int, ...]:
    return x.shape[1:-1] if layout in CHANNEL_LAST else x.shape[2:]


def _widths(pairs: Sequence[Sequence[Number]]) -> tuple[Number, ...]:
    """`F.pad`'s argument, which starts at the last axis."""
    while len(pairs) > 1 and list(pairs[0]) == [0, 0]:
        pairs = pairs[1:]
    return tuple(width for pair in reversed(pairs) for width in pair)


def _convolved(
    site: Site, name: str, weight: Input, bias: Input | None, **window: object
) -> Callable[[Code], Code]:
    groups, kernel = window["groups"], weight.shape[2:]
    if isinstance(weight, Weight) and is_layers_own(weight) and isinstance(groups, int):
        channels = (weight.shape[1] * groups, weight.shape[0])[:: -1 if "Transpose" in name else 1]
        sizes = dict(zip(("in_channels", "out_channels", "kernel_size"), (*channels, one_or_all(kernel))))
        made = construction(
            f"nn.{name}{len(kernel)}d", **sizes, **window, bias=bias is not None, defaults=_WINDOW
        )
        if (bias is None or bias.shape == channels[1:]) and (
            layer := site.layer(made, weight=weight, bias=bias)
        ):
            return lambda x: code("{}({})", layer, x)
    function = f"F.{name.replace('Transpose', '_transpose').lower()}{len(kernel)}d"
    return lambda x: call(function, x, weight, *[bias] * (bias is not None), **changed(_WINDOW, **window))


@spells("conv1d conv2d depthwise_conv2d conv3d")
def conv(
    site: Site,
    x: Input,
    weight: Input,
    bias: Input | None,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    padding_algorithm: str,
    dilations: Sequence[int],
    groups: int,
    data_format: str,
) -> Result:
    sizes, kernel, is_same = _sizes(x, data_format), weight.shape[2:], padding_algorithm == "SAME"
    pairs = padding_pairs(paddings, padding_algorithm, sizes, kernel, strides)
    is_known = not is_same or min(kernel) > 0 and all(s == 1 or n > 0 for s, n in zip(strides, sizes))
    is_even = is_known and all(before == after for before, after in pairs)
    window = {"stride": one_or_all(strides), "padding": one_or_all([p for p, _ in pairs]) if is_even else 0}
    apply = _convolved(
        site, "Conv", weight, bias, **window, dilation=1 if is_same else one_or_all(dilations), groups=groups
    )

    def spell(image: Code) -> Code:
        if is_known:
            return apply(image if is_even else call("F.pad", image, _widths(pairs)))
        found = code(
            '{}((), "SAME", {}.shape[2:], {}.shape[2:], {})',
            Copied(padding_pairs),
            image,
            weight,
            tuple(strides),
        )
        return apply(site.tensor(code("{}({}, {})", Copied(padded), image, found)))

    return in_torch_order(site, x, data_format, spell)


@spells("conv2d_transpose depthwise_conv2d_transpose conv3d_transpose")
def conv_transpose(
    site: Site,
    x: Input,
    weight: Input,
    bias: Input | None,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    output_padding: Sequence[int],
    padding_algorithm: str,
    dilations: Sequence[int],
    groups: int,
    data_format: str,
) -> Result:
    pairs = padding_pairs(paddings, padding_algorithm, _sizes(x, data_format), weight.shape[2:], strides)
    if padding_algorithm == "SAME" or any(before != after for before, after in pairs):
        return None
    window = {"stride": one_or_all(strides), "padding": one_or_all([p for p, _ in pairs])}
    window |= {
        "output_padding": one_or_all(output_padding or [0]),
        "groups": groups,
        "dilation": one_or_all(dilations),
    }
    return in_torch_order(site, x, data_format, _convolved(site, "ConvTranspose", weight, bias, **window))


@spells("pool2d pool3d", dynamic="ksize", loose=True)
def pool(
    site: Site,
    x: Input,
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
    pooling_type: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
) -> Result:
    sizes, is_fixed = _sizes(x, data_format), all(isinstance(k, int) for k in ksize)
    if pooling_type not in ("max", "avg") or len(sizes) not in (2, 3):
        return None
    kind = "max" if pooling_type == "max" else "avg"
    function, module = f"{kind}_pool{len(sizes)}d", f"{kind.title()}Pool{len(sizes)}d"
    if global_pooling or adaptive:
        size = 1 if global_pooling else one_or_all(ksize)
        made = construction(f"nn.Adaptive{module}", output_size=size) if is_fixed else None
        return in_torch_order(
            site, x, data_format, lambda y: Spelled(call(f"F.adaptive_{function}", y, size), made)
        )
    if not is_fixed or padding_algorithm == "SAME" and any(s > 1 and n < 0 for s, n in zip(strides, sizes)):
        return None
    pairs = padding_pairs(paddings, padding_algorithm, sizes, ksize, strides)
    for n, k, s, (before, after) in zip(sizes, ksize, strides, pairs):
        # torch drops a last window that holds only padding.
        may_drop = (
            ceil_mode and s + before > k and (n < 0 or math.ceil((n + 2 * before - k) / s) * s >= n + before)
        )
        if before != after or 2 * before > k or n >= 0 and n + 2 * before < k or may_drop:
            return None
    kernel, padding = one_or_all(ksize), one_or_all([p for p, _ in pairs])
    defaults = {"stride": kernel, "padding": 0, "ceil_mode": False, "count_include_pad": True}
    options = {"stride": one_or_all(strides), "padding": padding, "ceil_mode": ceil_mode}
    options |= {"count_include_pad": not exclusive or padding == 0} if kind == "avg" else {}
    made = construction(f"nn.{module}", kernel_size=kernel, **options, defaults=defaults | {"stride": None})
    return in_torch_order(
        site,
        x,
        data_format,
        lambda y: Spelled(call(f"F.{function}", y, kernel, **changed(defaults, **options)), made),
    )


@spells(
    " ".join(
        f"{m}_interp{v}"
        for m in ("linear", "bilinear", "bicubic", "trilinear", "nearest")
        for v in ("", "_v2")
    ),
    dynamic="size_list out_size",
    loose=True,
)
def interpolate(
    site: Site,
    x: Input,
    *,
    data_layout: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: float | Sequence[float],
    interp_method: str,
    align_corners: bool,
    align_mode: int,
    size_list: Sequence[Number],
    out_size: Sequence[Number],
) -> Result:
    rank, is_nearest = x.ndim - 2, interp_method == "nearest"
    scales = [] if size_list else [scale] * (scale > 0) if isinstance(scale, float | int) else list(scale)
    sizes = list(size_list or out_size or ([] if scales else [out_d, out_h, out_w][-rank:]))
    is_half_pixel = align_mode == 0 or interp_method == "bicubic"
    is_torchs = not align_corners if is_nearest else align_corners or is_half_pixel and 1 not in sizes
    is_exact = all(s >= 1 and s % 1 == 0 or 0 < s < 1 and math.frexp(s)[0] == 0.5 for s in scales)
    if (
        not (is_float(x) and is_torchs and is_exact)
        or (len(sizes) != rank or scales)
        and (sizes or len(scales) not in (1, rank))
    ):
        return None
    options: dict[str, object] = {"size": tuple(sizes)} if sizes else {"scale_factor": one_or_all(scales)}
    options |= {"mode": interp_method} | ({"align_corners": True} if align_corners else {})
    is_fixed = not any(isinstance(size, Value) for size in sizes)
    made = construction("nn.Upsample", **options, defaults=dict.fromkeys(options)) if is_fixed else None
    return in_torch_order(site, x, data_layout, lambda y: Spelled(call("F.interpolate", y, **options), made))


def _pad(x: Code, pairs: Sequence[Sequence[Number]], mode: str, value: float) -> Code:
    options = {"mode": mode} if mode != "constant" else changed({"value": 0}, value=value)
    return call(
        "F.pad",
        x,
        _widths(pairs) if mode == "constant" else tuple(n for p in pairs[::-1] for n in p),
        **options,
    )


@spells("pad", dynamic="paddings")
def pad(site: Site, x: Input, *, paddings: Sequence[Number], pad_value: float) -> Result:
    return (
        _pad(as_code(x), list(zip(paddings[::2], paddings[1::2])), "constant", pad_value)
        if paddings
        else None
    )


@spells("pad2d", dynamic="paddings")
def pad2d(
    site: Site, x: Input, *, paddings: Sequence[Number], pad_value: float, mode: str, data_format: str
) -> Result:
    if mode not in ("constant", "reflect", "edge"):
        return None
    pairs, name = list(zip(paddings[::2], paddings[1::2])), "replicate" if mode == "edge" else mode
    return in_torch_order(site, x, data_format, lambda y: _pad(y, pairs, name, pad_value))


@spells("pad3d", dynamic="paddings")
def pad3d(
    site: Site, x: Input, *, paddings: Sequence[Number], mode: str, value: float, data_format: str
) -> Result:
    if mode not in ("constant", "reflect", "replicate"):
        return None
    pairs = list(zip(paddings[::2], paddings[1::2]))[::-1]
    # Paddle pads an image as a volume of depth 1.
    image = site.made_by(x, "{}.unsqueeze({})")
    if image and image[1] == Text("2") and pairs[0] == (0, 0) and data_format not in CHANNEL_LAST:
        like = Value(shape=site.result.shape[:2] + site.result.shape[3:], dtype=x.dtype)
        return call(".unsqueeze", site.tensor(_pad(image[0], pairs[1:], mode, value), like), 2)
    return in_torch_order(site, x, data_format, lambda y: _pad(y, pairs, mode, value))


@spells("grid_sampler", loose=True)
def grid_sample(
    site: Site, x: Input, grid: Input, *, mode: str, padding_mode: str, align_corners: bool
) -> Result:
    options = changed({"padding_mode": "zeros"}, padding_mode=padding_mode, align_corners=align_corners)
    return call("F.grid_sample", x, grid, **options) if mode == "bilinear" else None
