"""Looking at a value in order to skip work, where looking costs nothing."""

import math

import torch
from torch import Tensor
from torch.compiler import is_compiling, is_dynamo_compiling

from .. import _torch_private as private

_ORDINARY = (Tensor, torch.nn.Parameter)


def can_peek(x: Tensor) -> bool:
    """Reading would stall a GPU, and would tie a trace to one run's values."""
    return type(x) is Tensor and x.is_cpu and not (is_compiling() or private.is_tracing())


def peek(x: Tensor) -> float:
    """The value of a one-element tensor that `can_peek`, or NaN under a transform such as `vmap`."""
    try:
        return x.item()
    except RuntimeError:
        return math.nan


def is_plain(*tensors: Tensor | None) -> bool:
    """Whether these are in the CPU's memory and nothing traces or transforms them, so any route will do."""
    if is_compiling():
        return False
    for x in tensors:
        if x is not None and not (type(x) in _ORDINARY and x.is_cpu):
            return False
    return not (
        private.is_tracing() or private.dispatch_modes() or private.in_transform() or private.in_forward_ad()
    )


def is_large(x: Tensor, least: int) -> bool:
    """Whether it is plain, and has so many elements. For a small one, this answers sooner than `is_plain`."""
    # A tracer's size is no int, and comparing it would tie the trace to it.
    return not is_dynamo_compiling() and type(size := x.numel()) is int and size >= least and is_plain(x)


def wants_gradient(*tensors: Tensor | None) -> bool:
    if torch.is_grad_enabled():
        for x in tensors:
            if x is not None and x.requires_grad:
                return True
    return False
