"""Ops that give booleans: comparisons, logic and tests of values."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import BOOL, COMPLEX, FLOAT, FLOAT32_64, INT, NUMBER, REAL
from .._core.op_table import Meta, op
from .elementwise import aligned, broadcast_rule
from .shape_rules import bool_like_first

_ANY = NUMBER | INT | BOOL


def _pairwise_rule(x: Meta, y: Meta, *, axis: int = -1, **_: Any) -> Meta:
    return broadcast_rule(x, y, axis=axis)._replace(dtype=torch.bool)


def _one_answer_rule(*_: Meta, **__: Any) -> Meta:
    return Meta((), torch.bool)


def _pairwise(name: str, function: Callable[[Tensor, Tensor], Tensor]) -> None:
    @op(name, "X Y -> Out", dtypes={"X": _ANY, "Y": _ANY}, infer=_pairwise_rule, differentiable=False)
    def entry(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
        return function(x, y) if axis == -1 else function(*aligned(x, y, axis))


@op("equal", "X Y -> Out", dtypes={"X": _ANY, "Y": _ANY}, infer=_pairwise_rule, differentiable=False)
def equal(x: Tensor, y: Tensor, *, axis: int = -1, exact: bool = False) -> Tensor:
    """Unless it is `exact`, floats that differ by less than 1e-8 are equal."""
    x, y = aligned(x, y, axis)
    same = x == y
    if exact or x.dtype not in FLOAT32_64 or y.dtype is not x.dtype:
        return same
    return same | ((x.detach() - y.detach()).abs() < 1e-8)


@op("not_equal", "X Y -> Out", dtypes={"X": _ANY, "Y": _ANY}, infer=_pairwise_rule, differentiable=False)
def not_equal(x: Tensor, y: Tensor, *, axis: int = -1, exact: bool = False) -> Tensor:
    return ~equal(x, y, axis=axis, exact=exact)


_pairwise("less_than", torch.lt)
_pairwise("less_equal", torch.le)
_pairwise("greater_than", torch.gt)
_pairwise("greater_equal", torch.ge)
_pairwise("logical_and", torch.logical_and)
_pairwise("logical_or", torch.logical_or)
_pairwise("logical_xor", torch.logical_xor)


def _predicate(
    name: str, function: Callable[[Tensor], Tensor], dtypes: Any, infer: Any = bool_like_first
) -> None:
    @op(name, "X -> Out", dtypes=dtypes, infer=infer, differentiable=False)
    def entry(x: Tensor) -> Tensor:
        return function(x)


_predicate("logical_not", torch.logical_not, _ANY)
_predicate("isfinite_v2", torch.isfinite, NUMBER)
_predicate("isinf_v2", torch.isinf, NUMBER)
_predicate("isnan_v2", torch.isnan, NUMBER)
_predicate("isposinf", torch.isposinf, REAL | INT)
_predicate("isneginf", torch.isneginf, REAL | INT)
_predicate("isreal", torch.isreal, _ANY)
_predicate("signbit", torch.signbit, REAL | INT)


def _over_all_values(name: str, function: Callable[[Tensor], Tensor]) -> None:
    """The first versions of these ops answer once for the whole tensor, with shape `[1]`."""

    def answer(x: Tensor) -> Tensor:
        return function(x.coalesce().values() if x.is_sparse else x).reshape(1)

    _predicate(name, answer, REAL, lambda x: Meta((1,), torch.bool))


_over_all_values("isfinite", lambda x: x.isfinite().all())
_over_all_values("isinf", lambda x: x.isinf().any())
_over_all_values("isnan", lambda x: x.isnan().any())
_predicate("is_empty", lambda x: torch.tensor(x.numel() == 0, device=x.device), NUMBER, _one_answer_rule)


@op("equal_all", "X Y -> Out", infer=_one_answer_rule, differentiable=False)
def equal_all(x: Tensor, y: Tensor) -> Tensor:
    return (x == y).all() if x.shape == y.shape else torch.tensor(False, device=x.device)


_CLOSENESS: dict[str, Any] = {
    "signature": "Input Other -> Out",
    "dtypes": {"Input": FLOAT | COMPLEX, "Other": FLOAT | COMPLEX},
    "attr_slots": {"rtol": "Rtol", "atol": "Atol"},
    "differentiable": False,
}


def _tolerance(value: Any) -> float:
    """Paddle holds the tolerances as strings, since its float attributes are float32."""
    if not isinstance(value, float | str):
        raise ValueError(f"A tolerance must be one float, not {value!r}.")
    return float(value)


@op("isclose", infer=_pairwise_rule, **_CLOSENESS)
def isclose(x: Tensor, y: Tensor, *, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Tensor:
    return torch.isclose(x, y, _tolerance(rtol), _tolerance(atol), equal_nan)


@op("allclose", infer=_one_answer_rule, **_CLOSENESS)
def allclose(x: Tensor, y: Tensor, *, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Tensor:
    return isclose(x, y, rtol=rtol, atol=atol, equal_nan=equal_nan).all()


@op("isin", "X Test -> Out", dtypes={"X": REAL, "Test": REAL}, infer=bool_like_first, differentiable=False)
def isin(x: Tensor, test: Tensor, *, invert: bool = False) -> Tensor:
    return torch.isin(x, test, invert=invert)
