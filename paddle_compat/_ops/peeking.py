"""Looking at a value in order to skip work, where looking costs nothing."""

import math

import torch
from torch import Tensor

from .. import _torch_private as private


def can_peek(x: Tensor) -> bool:
    """Reading would stall a GPU, and would tie a trace to one run's values."""
    return type(x) is Tensor and x.is_cpu and not (torch.compiler.is_compiling() or private.is_tracing())


def peek(x: Tensor) -> float:
    """The value of a one-element tensor that `can_peek`, or NaN under a transform such as `vmap`."""
    try:
        return x.item()
    except RuntimeError:
        return math.nan
