"""Sizes, counters and constants as Python numbers, where Paddle computes them in small tensors."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..._core.dtype import INT32_64, torch_dtype
from ..._core.op_table import Op
from ..._passes.sizes import size_rule
from .expressions import Code, Expr, Operand, Value, as_code, code
from .sites import Input, Number, Numbers, Site
from .spellings.arithmetic import COMPARISONS

_LONGEST = 16
_TESTS = COMPARISONS | {"equal": "==", "not_equal": "!="}
_LOGIC = {"logical_and": "and", "bitwise_and": "and", "logical_or": "or", "bitwise_or": "or"}
_CONSTANTS = ("fill_constant", "assign_value")
#: Ops that are worth computing now, when their inputs are constants.
_FOLDED = frozenset(
    "cast scale reshape2 squeeze2 unsqueeze2 slice concat stack increment logical_not".split()
)
_RESHAPES = frozenset("reshape2 squeeze2 unsqueeze2 flatten_contiguous_range".split())


def _operator(sign: str, neutral: int | None = None, is_reflected: bool = False) -> Callable[..., "_Symbol"]:
    def apply(self: "_Symbol", other: object) -> "_Symbol":
        if other == neutral:
            return self
        if sign == "+" and isinstance(other, int) and other < 0:
            return _Symbol(code("{} - {}", self, -other))
        return _Symbol(code(f"{{}} {sign} {{}}", *((other, self) if is_reflected else (self, other))))

    return apply


@dataclass(frozen=True)
class _Symbol(Operand):
    """A number on which arithmetic gives source."""

    value: Code

    def as_code(self) -> Code:
        return self.value

    __add__, __radd__ = _operator("+", 0), _operator("+", 0, True)
    __sub__, __rsub__ = _operator("-", 0), _operator("-", None, True)
    __mul__, __rmul__ = _operator("*", 1), _operator("*", 1, True)
    __floordiv__, __rfloordiv__ = _operator("//", 1), _operator("//", None, True)
    __mod__, __rmod__ = _operator("%"), _operator("%", None, True)


def constant(value: torch.Tensor) -> Numbers | None:
    is_small = value.ndim < 2 and value.numel() <= (_LONGEST if value.dtype in INT32_64 else 4)
    return Numbers(tuple(value.reshape(-1).tolist()), value.ndim, value.dtype) if is_small else None


def _is_constant(value: object) -> bool:
    items = (
        value.items if isinstance(value, Numbers) else value if isinstance(value, list | tuple) else [value]
    )
    return not any(isinstance(item, Value | Expr) for item in items)


def _folded(entry: Op, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Numbers | None:
    def tensor(x: Any) -> Any:
        if isinstance(x, list):
            return [*map(tensor, x)]
        return x and torch.tensor(x.items, dtype=x.dtype).reshape(x.shape)

    if entry.type in _CONSTANTS and math.prod(attrs["shape"]) > (
        _LONGEST if entry.type == "assign_value" else 1
    ):
        return None
    return constant(entry.fn(*map(tensor, inputs), **attrs).cpu())


def computed(site: Site, entry: Op, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Numbers | None:
    """The op's result, if it is one that Python numbers can hold exactly."""
    given: list[Input] = [
        x for slot in inputs for x in (slot if isinstance(slot, list) else [slot]) if x is not None
    ]
    type, result = entry.type, site.result
    if type == "shape" and not given[0].is_list:
        return Numbers(tuple(site.size(given[0], axis) for axis in range(given[0].ndim)), 1, torch.int32)
    if type == "size":
        return Numbers((site.number(code("{}.numel()", given[0]), "count"),), 0, torch.int64)
    operands = [x for x in given if isinstance(x, Numbers)]
    if len(operands) < len(given) or not all(map(_is_constant, attrs.values())) or result.ndim > 1:
        return None
    if all(map(_is_constant, operands)) and type in (
        _FOLDED | {*_TESTS, *_LOGIC} if operands else _CONSTANTS
    ):
        return _folded(entry, inputs, attrs)
    if not operands or any(x.dtype not in INT32_64 and x.dtype is not torch.bool for x in operands):
        return None
    if type == "increment":
        type, attrs = "scale", {"scale": 1, "bias": int(attrs["step"]), "bias_after_scale": True}
    if type in ("cast", "logical_not", *_TESTS, *_LOGIC):
        return _elementwise(site, type, operands, attrs)
    return _arithmetic(site, type, operands, attrs) if all(x.dtype in INT32_64 for x in operands) else None


def _elementwise(site: Site, type: str, operands: list[Numbers], attrs: Mapping[str, Any]) -> Numbers | None:
    first = operands[0]
    if type == "cast":
        dtype = torch_dtype(attrs["out_dtype"])
        if dtype is first.dtype or {dtype, first.dtype} <= INT32_64:
            return Numbers(first.items, first.ndim, dtype)
        if dtype not in (*INT32_64, torch.bool, torch.float32, torch.float64):
            return None
        kind = float if dtype.is_floating_point else bool if dtype is torch.bool else int
        template = f"{kind.__name__}({{}})"
        items = (
            site.number(code(template, x), x.hint, kind) if isinstance(x, Value) else kind(x)
            for x in first.items
        )
        return Numbers(tuple(items), first.ndim, dtype)
    if (
        any(len(x.items) != 1 for x in operands)
        or type in _LOGIC
        and any(x.dtype is not torch.bool for x in operands)
    ):
        return None
    template = "not {}" if type == "logical_not" else f"{{}} {(_TESTS | _LOGIC)[type]} {{}}"
    answer = site.number(code(template, *(x.items[0] for x in operands)), "condition", bool)
    return Numbers((answer,), max(x.ndim for x in operands), torch.bool)


def _arithmetic(site: Site, type: str, operands: list[Numbers], attrs: Mapping[str, Any]) -> Numbers | None:
    lists = [[_Symbol(x) if isinstance(x, Value) else x for x in numbers.items] for numbers in operands]
    found: Sequence[int | _Symbol] | None
    if type == "elementwise_div" or attrs.get("truncate") or type in ("elementwise_max", "elementwise_min"):
        template = "int({} / {})" if "div" in type else f"{type[-3:]}({{}}, {{}})"
        found = [_Symbol(code(template, *(x[0] for x in lists)))] if all(len(x) == 1 for x in lists) else None
    else:
        found = rule(*lists) if (rule := size_rule(type, attrs)) else None
    if found is None:
        return None
    if type in ("slice", "strided_slice"):
        ndim = int(not attrs["decrease_axis"])
    elif type == "reduce_prod":
        ndim = operands[0].ndim * bool(attrs["keep_dim"])
    elif type in _RESHAPES:
        ndim = site.result.ndim
    else:
        ndim = max(x.ndim for x in operands) + (type == "stack")
    if ndim > 1 or not ndim and len(found) != 1:
        return None
    return Numbers(tuple(_held(site, x) for x in found), ndim, operands[0].dtype)


def _held(site: Site, item: _Symbol | int) -> Number:
    if not isinstance(item, _Symbol):
        return item
    value = as_code(item)
    return value if isinstance(value, Value) else site.number(value)
