"""Which Tensors share their memory: a source, its views and its detached forms."""

import operator
from typing import TYPE_CHECKING, Any
from weakref import WeakSet, ref

import torch
from torch.compiler import is_dynamo_compiling

from .. import _torch_private as private

if TYPE_CHECKING:
    from .tensor import Tensor


class Family(list["ref[Tensor]"]):
    """Weak references to Tensors that came from one another as views."""

    #: How many times the memory has been changed in place.
    writes = 0
    #: The length at which the dead are next dropped.
    limit = 32
    #: The memory is some tensor's `grad`.
    of_gradient = False
    #: A member was detached from a computed tensor, whose graph may outlive it.
    was_computed = False
    #: How many nodes autograd had made when no graph was last found to concern this memory.
    free_at = -1
    #: See `reversed_views`: what ties this memory to the one that it reverses, and what ties others to this.
    reversal: Any = None
    reversals: WeakSet[Any] | None = None

    def prune(self) -> None:
        self[:] = [member for member in self if member() is not None]
        self.limit = 2 * len(self) + 32

    def __reduce__(self) -> tuple[Any, ...]:
        """A copied or pickled tensor has memory of its own, and so no family."""
        return operator.getitem, ((None,), 0)


def family_of(x: "Tensor") -> Family:
    if x._family is None:
        x._family = Family([ref(x)])
        if x._is_gradient:
            x._family.of_gradient = True
    return x._family


def link(view: "Tensor", source: "Tensor") -> "Tensor":
    """Note that `view` may share `source`'s memory. Returns `view`."""
    if not is_dynamo_compiling():
        family = view._family = source._family or family_of(source)
        family.append(ref(view))
        if len(family) > family.limit:
            family.prune()
        if family.reversal is not None and not same_memory(view._t, source._t):
            view._family = None
    return view


def root_of(value: torch.Tensor) -> torch.Tensor:
    base = private.base_of(value)
    return value if base is None else base


def is_plain(value: torch.Tensor) -> bool:
    """Whether it has memory to look at, as a sparse, traced or distributed tensor hasn't."""
    return type(value) in (torch.Tensor, torch.nn.Parameter) and private.has_storage(value)


def same_memory(a: torch.Tensor, b: torch.Tensor) -> bool:
    if is_plain(a) and is_plain(b):
        return a.untyped_storage() is b.untyped_storage()
    return root_of(a) is root_of(b)


def sharers(x: "Tensor") -> list["Tensor"]:
    """`x`, and then each other living Tensor that has its memory."""
    if x._family is None or (len(x._family) == 1 and x._family[0]() is x):
        return [x]
    found = {id(x): x}
    for member in x._family:
        if (other := member()) is not None and id(other) not in found and same_memory(other._t, x._t):
            found[id(other)] = other
    x._family.prune()
    return list(found.values())


def detach_views(x: "Tensor") -> None:
    """`x` is about to take gradients. Its views so far don't, though in torch they would follow it."""
    for other in sharers(x):
        if private.base_of(other._t) is x._t and not other._t.requires_grad:
            other._t = other._t.detach()
