"""The table of forms: what is traced in place of an entry that reads values, or loops in Python."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ... import _torch_private as private
from ..._core.lod import lod_of, with_lod

Form = TypeVar("Form", bound=Callable[..., object])

#: A form takes the entry's inputs, and all of its attributes. It may give NotImplemented, to use the entry.
FORMS: dict[str, Callable[..., object]] = {}
#: Whether the trace is for ONNX, which has operators of its own for some things.
for_onnx = ContextVar("for_onnx", default=False)


class Unconvertible(Exception):
    """An op has no form for these attributes or inputs. The message says what it is about them."""


def form(types: str) -> Callable[[Form], Form]:
    def enter(function: Form) -> Form:
        FORMS.update(dict.fromkeys(types.split(), function))
        return function

    return enter


def size_from(x: Tensor, least: int = 0) -> int:
    """The value of a one-element tensor, as a size that is known to be at least `least`."""
    size: int = x.reshape(()).long().item()  # type: ignore[assignment]
    private.assume(size >= least)
    return size


def is_fixed(*sizes: object) -> bool:
    return not any(isinstance(size, torch.SymInt | torch.SymFloat) for size in sizes)


def lengths_of(x: Tensor) -> Tensor:
    """In a trace, a LoD has one level, which is a tensor of offsets."""
    if not lod_of(x):
        raise Unconvertible("its input has no LoD, or lost it in a loop or branch")
    offsets = torch.as_tensor(lod_of(x)[-1])
    return offsets[1:] - offsets[:-1]


def under(x: Tensor, lengths: Tensor) -> Tensor:
    """`x`, divided into sequences of these lengths."""
    return with_lod(x, [F.pad(lengths.long().cumsum(0), (1, 0))])


def same_rows(a: Tensor, b: Tensor) -> bool:
    return bool(a.ndim and b.ndim and statically_known_true(a.shape[0] == b.shape[0]))


def within(lengths: Tensor, steps: int) -> Tensor:
    return torch.arange(steps) < lengths.unsqueeze(1)


def padded_rows(x: Tensor, lengths: Tensor, steps: int | None = None) -> tuple[Tensor, Tensor]:
    """Sequences' rows as `[sequences, steps, ...]`, with at least one step, and which of those steps exist."""
    live = within(lengths, steps or size_from(lengths.max().clamp(min=1), 1))
    rows = (lengths.cumsum(0) - lengths).unsqueeze(1) + torch.arange(live.shape[1])
    return torch.cat([x, x.new_zeros(1, *x.shape[1:])])[torch.where(live, rows, x.shape[0])], live


def owners_of(lengths: Tensor, rows: int) -> Tensor:
    """For each row, the index of its sequence."""
    ends = lengths.long().cumsum(0)
    return ends.new_zeros(rows + 1).scatter_add(0, ends, torch.ones_like(ends)).cumsum(0).narrow(0, 0, rows)


def unpadded_rows(x: Tensor, lengths: Tensor, rows: int) -> Tensor:
    """The inverse of `padded_rows`."""
    owners = owners_of(lengths, rows)
    return x[owners, torch.arange(rows) - (lengths.cumsum(0) - lengths)[owners]]
