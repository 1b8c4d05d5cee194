"""Normalization layers."""

import math

from ..expressions import Code, as_code, call, changed, code
from ..sites import Input, Result, Site, spells
from ..weights import Held, Weight, construction
from .windows import in_torch_order

_DEFAULTS = {"eps": 1e-5, "momentum": 0.1, "affine": True, "bias": True}


@spells("batch_norm sync_batch_norm", gives_all=True)
def batch_norm(
    site: Site,
    x: Input,
    scale: Input | None,
    bias: Input | None,
    mean: Input,
    variance: Input,
    *,
    is_test: bool,
    momentum: float,
    epsilon: float,
    data_layout: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> Result:
    """An export in evaluation mode has `use_global_stats` whatever its layer had, so only a training trace tells."""
    is_fixed = use_global_stats or is_test and not trainable_statistics
    options = {"eps": epsilon, "momentum": round(1 - momentum, 9)}
    if not 2 <= x.ndim <= 5:
        return None
    made = construction(
        f"nn.BatchNorm{max(x.ndim - 2, 1)}d",
        num_features=mean.shape[0],
        **options,
        affine=scale is not None,
        defaults=_DEFAULTS,
    )
    is_whole = (scale is None) == (bias is None)
    layer = (
        site.layer(made, weight=scale, bias=bias, running_mean=mean, running_var=variance)
        if is_whole
        else None
    )

    def spell(y: Code) -> Code:
        if layer and site.follows_mode(is_fixed):
            return code("{}({})", layer, y)
        mode = (
            code("self.training")
            if site.follows_mode(is_fixed) and isinstance(mean, Weight)
            else not is_fixed
        )
        given = changed(_DEFAULTS | {"training": False}, training=mode, **options)
        return call("F.batch_norm", y, mean, variance, scale, bias, **given)

    return [in_torch_order(site, x, data_layout, spell), mean, variance]


@spells("layer_norm")
def layer_norm(
    site: Site, x: Input, scale: Input | None, bias: Input | None, *, epsilon: float, begin_norm_axis: int
) -> Result:
    shape = x.shape[begin_norm_axis:]
    if isinstance(scale, Weight) and (shape := scale.shape if len(shape) == 1 else shape) and min(shape) > 0:
        sizes = shape[0] if len(shape) == 1 else shape
        made = construction(
            "nn.LayerNorm", normalized_shape=sizes, eps=epsilon, bias=bias is not None, defaults=_DEFAULTS
        )
        held = [Held(w, shape=shape) if isinstance(w, Weight) else w for w in (scale, bias)]
        fits = (
            all(w is None or math.prod(w.shape) == math.prod(shape) for w in (scale, bias))
            and scale.dtype is x.dtype
        )
        if fits and (layer := site.layer(made, weight=held[0], bias=held[1])):
            return code("{}({})", layer, x)
    if any(w is not None and (len(shape) != 1 or w.dtype is not x.dtype) for w in (scale, bias)):
        return None
    given = changed(_DEFAULTS | {"weight": None, "bias": None}, weight=scale, bias=bias, eps=epsilon)
    return call("F.layer_norm", x, code("{}.shape[{}:]", x, begin_norm_axis), **given)


def _affine(
    site: Site, name: str, x: Code, scale: Input | None, bias: Input | None, **given: object
) -> Code | None:
    made = construction(f"nn.{name}", **given, defaults=_DEFAULTS | {"affine": False})
    layer = site.layer(made, weight=scale, bias=bias) if scale and bias else None
    return layer and code("{}({})", layer, x)


@spells("group_norm")
def group_norm(
    site: Site,
    x: Input,
    scale: Input | None,
    bias: Input | None,
    *,
    epsilon: float,
    groups: int,
    data_layout: str,
) -> Result:
    def spell(y: Code) -> Code:
        sizes = {"num_groups": groups, "num_channels": scale and scale.shape[0]}
        made = _affine(site, "GroupNorm", y, scale, bias, **sizes, eps=epsilon)
        return made or call("F.group_norm", y, groups, scale, bias, **changed(_DEFAULTS, eps=epsilon))

    return in_torch_order(site, x, data_layout, spell) if scale or not bias else None


@spells("instance_norm", loose=True)
def instance_norm(site: Site, x: Input, scale: Input | None, bias: Input | None, *, epsilon: float) -> Result:
    if not 3 <= x.ndim <= 5:
        return None
    given = {"num_features": scale and scale.shape[0], "eps": epsilon, "affine": True}
    made = _affine(site, f"InstanceNorm{x.ndim - 2}d", as_code(x), scale, bias, **given)
    options = changed(_DEFAULTS | {"weight": None, "bias": None}, weight=scale, bias=bias, eps=epsilon)
    return made or call("F.instance_norm", x, **options)
