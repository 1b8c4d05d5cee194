"""Sums over paired axes: `einsum`, `tensordot` and `trace`."""

from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from .._core.checks import check_type, require
from .._core.tensor import Tensor
from .._graph.variable import is_variable
from .._ops import ops
from ._methods import method

__all__ = ["einsum", "tensordot", "trace"]


def _check_labels(term: str) -> None:
    labels = term.replace("...", "", 1)
    require(not labels or labels.isalpha(), f"The term {term!r} may hold only letters and one ellipsis.")


def _check_terms(terms: Sequence[str], operands: Sequence[Tensor]) -> None:
    require(len(terms) == len(operands), f"The equation has {len(terms)} terms for {len(operands)} operands.")
    sizes: dict[str, int] = {}
    for term, operand in zip(terms, operands):
        check_type(operand, "An operand of einsum", Tensor)
        _check_labels(term)
        before, ellipsis, after = term.partition("...")
        spare = operand.ndim - len(before + after)
        require(
            spare >= 0 if ellipsis else spare == 0,
            f"The term {term!r} doesn't fit {operand.ndim} dimensions.",
        )
        for label, size in zip(before + "." * spare + after, operand.shape):
            if label != "." and size not in (1, -1):
                known = sizes.setdefault(label, size)
                require(known == size, f"The label {label} has the sizes {known} and {size}.")


def einsum(equation: str, *operands: Tensor) -> Tensor:
    """A sum of products in Einstein's notation. As in Paddle, `A` and `a` are the same label."""
    require(bool(operands), "einsum needs at least one operand.")
    sources, *result = equation.lower().replace(" ", "").split("->")
    require(len(result) <= 1, f"The equation {equation!r} has more than one '->'.")
    _check_terms(sources.split(","), operands)
    if not result:
        free = sorted(label for label, count in Counter(sources).items() if count == 1 and label.isalpha())
        result = [("..." if "..." in sources else "") + "".join(free)]
    _check_labels(result[0])
    require(
        "..." in result[0] or "..." not in sources, "The result needs an ellipsis, as an operand has one."
    )
    if sources == result[0] and len(set(labels := sources.replace("...", ""))) == len(labels):
        return ops.reshape2(operands[0], shape=[0] * operands[0].ndim)  # It shares memory, as in Paddle.
    return ops.einsum(list(operands), equation=f"{sources}->{result[0]}")


def _listed(axes: Any) -> Any:
    if is_variable(axes):
        raise TypeError("axes can't be a variable in a static program.")
    return axes.tolist() if isinstance(axes, Tensor) else list(axes)


@method
def tensordot(x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
    """The sum of products over paired axes.

    `axes` is a count (the last of `x` and the first of `y`), a list for both, or a list for each.
    The shorter of two lists is completed from the longer.
    """
    check_type(axes, "axes", (Integral, list, tuple, Tensor))
    if isinstance(axes, Integral):
        count = int(axes)
        require(count >= 0, f"axes can't be negative, but is {count}.")
        left, right = list(range(x.ndim - count, x.ndim)), list(range(count))
    elif not (axes := _listed(axes)) or isinstance(axes[0], Integral):
        left = right = axes
    else:
        left, right = _listed(axes[0]), _listed(axes[1]) if len(axes) > 1 else []
        left, right = left + right[len(left) :], right + left[len(right) :]
    for i, j in zip(left, right):
        sizes = {x.shape[i], y.shape[j]} - {1, -1}
        require(len(sizes) <= 1, f"Axis {i} of x and axis {j} of y have different sizes, {sorted(sizes)}.")
    return ops.tensordot(x, y, axes_x=left, axes_y=right)


@method
def trace(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    check_type(x, "x", Tensor)
    inside = all(-x.ndim <= axis < x.ndim for axis in (axis1, axis2))
    require(
        inside and (axis1 - axis2) % x.ndim != 0,
        f"axis1 and axis2 must be two of the {x.ndim} axes, not {axis1} and {axis2}.",
    )
    return ops.trace(x, offset=offset, axis1=axis1, axis2=axis2)
