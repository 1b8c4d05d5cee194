"""Launches a compiled kernel again, without the work by which Triton finds it from its arguments."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor


class Relaunch:
    """A launch on the current GPU, to be repeated on other tensors of the same layouts. It keeps none alive."""

    def __init__(self, compiled: Any, programs: int, arguments: Sequence[Any], tensors: int) -> None:
        """The first `tensors` of the kernel's `arguments` are tensors, descriptors or None."""
        self._device = torch.cuda.current_device()
        self._run = compiled[programs, 1, 1]
        self._absent = [value is None for value in arguments[:tensors]]
        self._descriptors = [
            (index, vars(value) | {"base": None})
            for index, value in enumerate(arguments[:tensors])
            if isinstance(value, TensorDescriptor)
        ]
        self._scalars = arguments[tensors:]

    def __call__(self, *tensors: Tensor | None) -> None:
        if torch.cuda.current_device() != self._device:
            with torch.cuda.device(self._device):
                return self(*tensors)
        values: list[Any] = [None if absent else tensor for absent, tensor in zip(self._absent, tensors)]
        for index, fields in self._descriptors:
            values[index] = descriptor = object.__new__(TensorDescriptor)  # Its fields were checked once.
            vars(descriptor).update(fields, base=tensors[index])
        self._run(*values, *self._scalars)
