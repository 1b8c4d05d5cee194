"""Slices with a negative step. They are views in Paddle, and torch has no negative strides.

So such a slice is a view of a reversed copy, and a change in place to either side is repeated on the other.
"""

from collections.abc import Sequence
from weakref import WeakSet, ref

import torch
from torch.compiler import is_dynamo_compiling

from .aliases import family_of, is_plain, link, root_of, same_memory
from .in_place import Write, change
from .tensor import Tensor, wrap


def keep_in_step(view: Tensor, whole: torch.Tensor, source: Tensor, axes: Sequence[int]) -> None:
    """`view` was indexed out of `whole`, a copy of `source` in which `axes` are reversed."""
    if not is_dynamo_compiling() and is_plain(whole) and same_memory(view._t, whole):
        view._family = None
        own, theirs = family_of(view), family_of(source)
        own.reversal = Reversal(view, whole, source, axes)
        theirs.reversals = theirs.reversals or WeakSet()
        theirs.reversals.add(own.reversal)


class Reversal:
    def __init__(self, view: Tensor, whole: torch.Tensor, source: Tensor, axes: Sequence[int]) -> None:
        value = source._t
        own = value.view_as(value) if torch.is_grad_enabled() else value.detach()
        self._source, self._axes = link(wrap(own), source), list(axes)
        self._family = ref(family_of(view))
        self._shape, self._strides = whole.shape, whole.stride()
        self._busy = False

    def write_back(self, changed: Tensor) -> None:
        """The copy has been changed."""
        if not self._busy:
            values = self._whole(changed._t).flip(self._axes)
            self._repeat(self._source, lambda target: target.copy_(values), values.requires_grad)

    def catch_up(self) -> None:
        """The source has been changed."""
        members = [x for member in self._family() or () if (x := member()) is not None and x._family]
        if members and not self._busy:
            values = self._source._t.flip(self._axes)
            self._repeat(members[0], lambda target: self._whole(target).copy_(values), values.requires_grad)

    def _whole(self, part: torch.Tensor) -> torch.Tensor:
        return root_of(part).as_strided(self._shape, self._strides, 0)

    def _repeat(self, target: Tensor, write: Write, by_gradient: bool) -> None:
        self._busy = True
        try:
            change(target, write, by_gradient)
        finally:
            self._busy = False
