"""A tensor as text, in Paddle's layout."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._core.arrays import to_numpy
from .._core.checks import check_type
from .._core.dtensors import whole
from .._core.dtype import FLOAT8, dtype_name
from .._core.parameter import Trainable
from .._core.tensor import Tensor
from ._methods import attribute, method

__all__ = ["set_printoptions"]

_OPENING = "Tensor("
_GAP = "..."


@dataclass
class _Options:
    precision: int = 8
    threshold: int = 1000
    edgeitems: int = 3
    sci_mode: bool = False
    linewidth: int = 80


_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """A tensor with more than `threshold` elements shows only `edgeitems` at each end of an axis."""
    for name, value in zip(vars(_options), (precision, threshold, edgeitems, sci_mode, linewidth)):
        if value is not None:
            check_type(value, name, bool if name == "sci_mode" else int)
            setattr(_options, name, value)


def _word(number: np.generic) -> str:
    if not isinstance(number, np.floating):
        return f"{number}"
    if _options.sci_mode:
        return f"{number:.{_options.precision}e}"
    return f"{number:.0f}." if np.ceil(number) == number else f"{number:.{_options.precision}f}"


def _edges(value: torch.Tensor) -> torch.Tensor:
    """The elements at both ends of each long axis."""
    count = _options.edgeitems
    for axis, size in enumerate(value.shape):
        if size > 2 * count:
            value = torch.cat([value.narrow(axis, 0, count), value.narrow(axis, size - count, count)], axis)
    return value


def _block(cells: np.ndarray, gaps: list[bool], indent: int, width: int) -> str:
    """Nested brackets around padded words. `gaps` says which axes have lost their middle."""
    if cells.ndim == 0:
        return str(cells[()])
    parts = [_block(np.asarray(part), gaps[1:], indent + 1, width) for part in cells]
    if gaps[0]:
        parts.insert(_options.edgeitems, _GAP)
    if cells.ndim == 1:
        count = max((_options.linewidth - indent) // (width + 2), 1)
        parts = [", ".join(parts[i : i + count]) for i in range(0, len(parts), count)]
    return "[" + ("," + "\n" * max(cells.ndim - 1, 1) + " " * (indent + 1)).join(parts) + "]"


def _values(value: torch.Tensor) -> str:
    value = value.detach().to_dense()
    value = value.float() if value.dtype in {torch.bfloat16, *FLOAT8} else value
    # Paddle sizes the columns by the edges, also when it shows every element.
    edges = to_numpy(_edges(value))
    width = max(map(len, map(_word, edges.flat)), default=0)
    signed = edges.dtype.kind != "b" and bool((edges < 0).any())
    shown = edges if value.numel() > _options.threshold else to_numpy(value)

    def cell(number: Any) -> str:
        word = _word(number)
        return (" " + word if signed and len(word) < width and not number < 0 else word).ljust(width)

    cells = np.array([cell(number) for number in shown.flat], dtype=object).reshape(shown.shape)
    return _block(cells, [m != n for m, n in zip(shown.shape, value.shape)], len(_OPENING), width)


@attribute
def _place_str(x: Tensor) -> str:
    return repr(x.place)


@method
def __repr__(x: Tensor) -> str:
    fields = f"shape={list(x.shape)}, dtype={dtype_name(x.dtype)}, place={x.place}, stop_gradient={x.stop_gradient}"
    heading = "Parameter containing:\n" if isinstance(x, Trainable) else ""
    return f"{heading}{_OPENING}{fields},\n{' ' * len(_OPENING)}{_values(whole(x._t))})"


@method
def __format__(x: Tensor, spec: str) -> str:
    """With a format such as `.3f`, a one-element tensor is its number."""
    return format(x.item(), spec) if spec and not x._is_variable else format(str(x), spec)
