"""Elementwise arithmetic, comparisons, casts and reductions."""

import math
from collections.abc import Sequence

import torch

from ...._core.dtype import FLOAT8, FLOAT32_64, torch_dtype
from ..expressions import Code, Value, as_code, call, changed, code
from ..sites import Input, Number, Numbers, Result, Site, Unpacked, is_float, one_or_all, scalar, spells

OPERATORS = {
    "elementwise_add": "+",
    "elementwise_sub": "-",
    "elementwise_mul": "*",
    "elementwise_mod": "%",
    "elementwise_pow": "**",
    "elementwise_floordiv": "//",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
}
COMPARISONS = {"less_than": "<", "less_equal": "<=", "greater_than": ">", "greater_equal": ">="}
_CASTS = {
    torch.float16: "half",
    torch.float32: "float",
    torch.float64: "double",
    torch.int32: "int",
    torch.int64: "long",
    torch.bool: "bool",
}


def _operands(x: Input, y: Input, axis: int) -> tuple[object, object] | None:
    """The two as NumPy would broadcast them. Paddle's `axis` says where the shorter one starts."""
    a, b = scalar(x, y), scalar(y, x)
    missing = abs(x.ndim - y.ndim) - axis
    if axis == -1 or x.ndim == y.ndim or missing == 0 or (x if x.ndim < y.ndim else y).shape in ((), (1,)):
        return a, b
    if axis < 0 or missing < 0:
        return None
    widened = f"{{}}[{':' if min(x.ndim, y.ndim) == 1 else '...'}{', None' * missing}]"
    return (code(widened, x), y) if x.ndim < y.ndim else (x, code(widened, y))


def _binary(template: str, x: Input, y: Input, axis: int) -> Result:
    return (pair := _operands(x, y, axis)) and code(template, *pair)


def _operator(type: str, sign: str) -> None:
    spells(type)(lambda site, x, y, *, axis=-1: _binary(f"{{}} {sign} {{}}", x, y, axis))


for _type, _sign in (OPERATORS | COMPARISONS).items():
    _operator(_type, _sign)


@spells("elementwise_div")
def divide(site: Site, x: Input, y: Input, *, axis: int) -> Result:
    is_whole = not (is_float(x) or is_float(y) or x.dtype and x.dtype.is_complex)
    return _binary('torch.div({}, {}, rounding_mode="trunc")' if is_whole else "{} / {}", x, y, axis)


def _equality(type: str, sign: str) -> None:
    @spells(type)
    def spell(site: Site, x: Input, y: Input, *, axis: int, exact: bool) -> Result:
        return _binary(f"{{}} {sign} {{}}", x, y, axis) if exact or x.dtype not in FLOAT32_64 else None


def _logic(name: str, sign: str) -> None:
    @spells(f"logical_{name}")
    def spell(site: Site, x: Input, y: Input, *, axis: int) -> Result:
        if x.dtype is y.dtype is torch.bool:
            return _binary(f"{{}} {sign} {{}}", x, y, axis)
        return call(f"torch.logical_{name}", x, y) if axis == -1 else None


def _extreme(name: str, bound: str) -> None:
    @spells(f"elementwise_{name}", ignores="share_ties", loose=True)
    def spell(site: Site, x: Input, y: Input, *, axis: int) -> Result:
        for tensor, other in ((x, y), (y, x)):
            if (number := scalar(other, tensor)) is not other:
                return call(".clamp", tensor, **{bound: number})
        return _binary(f"torch.{name}imum({{}}, {{}})", x, y, axis)


def _function(types: str, template: str) -> None:
    spells(types)(lambda site, *inputs: code(template, *inputs))


_equality("equal", "==")
_equality("not_equal", "!=")
_logic("and", "&")
_logic("or", "|")
_logic("xor", "^")
_extreme("max", "min")
_extreme("min", "max")
for _name in "sin cos tan asin acos atan sinh cosh exp expm1 log log2 log10 log1p sqrt rsqrt erf".split():
    _function(_name, f"torch.{_name}({{}})")
for _name in "abs square ceil floor trunc reciprocal mean".split():
    _function(_name, f"{{}}.{_name}()")
for _name in ("isnan", "isinf", "isfinite"):
    _function(f"{_name}_v2", f"{{}}.{_name}()")
_function("bitwise_not", "~{}")
_function("share_data", "{}.detach()")
_function("bmm", "{} @ {}")


@spells("logical_not")
def logical_not(site: Site, x: Input) -> Result:
    return code("~{}" if x.dtype is torch.bool else "torch.logical_not({})", x)


@spells("assign")
def assign(site: Site, x: Input) -> Result:
    return x


@spells("sum")
def add_n(site: Site, xs: Sequence[Input]) -> Result:
    return None if xs[0].is_list else xs[0] if len(xs) == 1 else code(" + ".join(["{}"] * len(xs)), *xs)


def converted(x: Input | Code, dtype: torch.dtype) -> Code:
    return call(f".{_CASTS[dtype]}", x) if dtype in _CASTS else call(".to", x, dtype)


@spells("cast")
def cast(site: Site, x: Input, *, out_dtype: int) -> Result:
    dtype = torch_dtype(out_dtype)
    return (
        x
        if x.dtype is dtype
        else None
        if dtype in FLOAT8 or x.dtype and x.dtype.is_complex
        else converted(x, dtype)
    )


def _plus(x: Code, number: Number) -> Code:
    is_negative = not isinstance(number, Value) and number < 0
    return x if number == 0 else code("{} - {}", x, -number) if is_negative else code("{} + {}", x, number)  # type: ignore[operator]


@spells("scale", dynamic="scale")
def scale(site: Site, x: Input, *, scale: Number, bias: float, bias_after_scale: bool) -> Result:
    if x.dtype is None or x.dtype is torch.bool:
        return None
    if not (is_float(x) or x.dtype.is_complex):
        scale, bias = (
            site.number(code("int({})", scale)) if isinstance(scale, Value) else int(scale),
            int(bias),
        )
    if scale == 1:
        return x if bias == 0 else _plus(as_code(x), bias)
    if scale == -1 and bias_after_scale:
        return code("{} - {}", bias, x) if bias else code("-{}", x)
    return (
        _plus(code("{} * {}", x, scale), bias)
        if bias_after_scale
        else code("{} * {}", _plus(as_code(x), bias), scale)
    )


@spells("increment")
def increment(site: Site, x: Input, *, step: float) -> Result:
    return _plus(as_code(x), step if is_float(x) else int(step))


@spells("pow", dynamic="factor")
def power(site: Site, x: Input, *, factor: Number) -> Result:
    return (
        code("{} ** {}", x, int(factor) if isinstance(factor, float) and factor % 1 == 0 else factor)
        if is_float(x)
        else None
    )


@spells("clip", dynamic="min max", ignores="closed")
def clip(site: Site, x: Input, *, min: Number, max: Number) -> Result:
    if x.dtype is None or x.dtype.is_complex or x.dtype is torch.bool:
        return None
    largest = torch.finfo(x.dtype).max if is_float(x) else torch.iinfo(x.dtype).max
    bounds: dict[str, Number] = {}
    for name, bound in (("min", min), ("max", max)):
        if isinstance(bound, Value):
            bounds[name] = (
                bound if is_float(x) or bound.number is int else site.number(code("int({})", bound))
            )
        elif math.isnan(bound):
            return None
        elif abs(bound) < largest * 0.999 - 1 or (bound > 0) == (name == "min") or x.dtype.itemsize == 1:
            if not is_float(x) and not torch.iinfo(x.dtype).min <= bound <= largest:
                return None
            bounds[name] = bound if is_float(x) else int(bound)
    return (
        x
        if not bounds
        else call(".clamp", x, *bounds.values())
        if len(bounds) == 2
        else call(".clamp", x, **bounds)
    )


@spells("where")
def where(site: Site, condition: Input, x: Input, y: Input) -> Result:
    return call("torch.where", condition, scalar(x, y), scalar(y, x))


def _reduction(type: str, method: str) -> None:
    @spells(type)
    def spell(
        site: Site, x: Input, *, dim: Sequence[int] | int, keep_dim: bool, reduce_all: bool, out_dtype: int
    ) -> Result:
        axes = [dim] if isinstance(dim, int) else list(dim)
        is_all = reduce_all or not axes
        if not x.ndim or method == "mean" and not is_float(x) or len({a % x.ndim for a in axes}) < len(axes):
            return None
        wanted = x.dtype if out_dtype == -1 else torch_dtype(out_dtype)
        if wanted is not x.dtype and method != "sum":
            return None
        if method == "prod" and (len(axes) > 1 or is_all and keep_dim):
            return None
        # torch sums and multiplies every integer type as int64.
        usual = torch.int64 if method in ("sum", "prod") and not is_float(x) else x.dtype
        options = changed({"dtype": usual}, dtype=usual if wanted is torch.bool else wanted)
        if is_all and not keep_dim:
            return call(f".{method}", x, **options)
        chosen = one_or_all(range(x.ndim) if is_all else axes)
        return call(f".{method}", x, dim=chosen, **changed({"keepdim": False}, keepdim=keep_dim), **options)


for _name in ("sum", "mean", "prod", "all", "any", "amax", "amin"):
    _reduction(f"reduce_{_name}", _name)
_reduction("reduce_max", "amax")
_reduction("reduce_min", "amin")


def _position(type: str, method: str) -> None:
    @spells(type)
    def spell(site: Site, x: Input, *, axis: int, keepdims: bool, flatten: bool, dtype: int) -> Result:
        if x.dtype is torch.bool:
            return None
        options = changed({"dim": None, "keepdim": False}, dim=None if flatten else axis, keepdim=keepdims)
        found, wanted = call(method, x, **options), torch.int64 if dtype < 0 else torch_dtype(dtype)
        return found if wanted is torch.int64 else converted(found, wanted)


_position("arg_max", ".argmax")
_position("arg_min", ".argmin")


@spells("top_k_v2 top_k", dynamic="k", gives_all=True)
def top_k(site: Site, x: Input, *, k: Number, axis: int, largest: bool, sorted: bool) -> Result:
    options = changed({"dim": -1, "largest": True, "sorted": True}, dim=axis, largest=largest, sorted=sorted)
    return Unpacked(call(".topk", x, k, **options))


@spells("argsort", gives_all=True)
def argsort(site: Site, x: Input, *, axis: int, descending: bool) -> Result:
    return Unpacked(
        call(".sort", x, dim=axis, **changed({"descending": False}, descending=descending), stable=True)
    )


@spells("cumsum")
def cumsum(site: Site, x: Input, *, axis: int) -> Result:
    return call(".cumsum", x, axis) if x.ndim and (is_float(x) or x.dtype is torch.int64) else None


@spells("p_norm", ignores="epsilon")
def p_norm(site: Site, x: Input, *, porder: float, axis: int, keepdim: bool) -> Result:
    if porder not in (1, 2) or not x.ndim or isinstance(x, Numbers):
        return None
    return call(".norm", x, int(porder), dim=axis, **changed({"keepdim": False}, keepdim=keepdim))
