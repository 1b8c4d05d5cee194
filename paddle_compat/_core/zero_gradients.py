"""Zeroing gradients. A large one gives up its memory, since the next backward pass nearly always replaces it.

Paddle's `clear_grad` leaves zeros, and torch's leaves None. The zeros would be held through the forward pass,
when memory is scarcest, and then be added to. So they are made only if the next backward pass leaves a
gradient unset, or something looks before then. Whatever reads or sets gradients calls `restore_zeros` first.
"""

import weakref
from collections.abc import Iterable

import torch

from .. import _torch_private as private

#: A gradient with fewer elements is zeroed sooner than it is dropped.
_LARGE = 1 << 16
#: The tensors whose gradient is None in place of zeros.
_owed: list[weakref.ref[torch.Tensor]] = []


def zero_gradients(values: Iterable[torch.Tensor]) -> None:
    """Each value has a dense gradient that is outside any graph."""
    kept = [value.grad for value in values if value.numel() < _LARGE or not _drop(value)]
    if kept:
        private.foreach_zero_(kept)


def _drop(value: torch.Tensor) -> bool:
    """A gradient that anything else holds or views stays, so that the holder sees the next values too."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return False  # Ranks tell each other which gradients exist, before the backward pass is over.
    grad = value.grad
    if type(grad) is not torch.Tensor or grad.dtype is not value.dtype or private.base_of(grad) is not None:
        return False
    if private.shares_storage(grad):
        return False
    held = weakref.ref(grad)
    value.grad = grad = None
    value.grad = held()
    if value.grad is None:
        _owed.append(weakref.ref(value))
    return value.grad is None


def restore_zeros() -> None:
    while _owed:
        value = _owed.pop()()
        if value is not None and value.grad is None:
            value.grad = torch.zeros_like(value)
