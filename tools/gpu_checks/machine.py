"""Where a check runs, and the switches that it flips there."""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple
from unittest import mock

import torch


class Skipped(Exception):
    """This machine lacks something that a check needs."""


class Machine(NamedTuple):
    device: torch.device

    @property
    def dry_run(self) -> bool:
        return self.device.type == "cpu"

    def describe(self) -> str:
        import triton

        if self.dry_run:
            hardware = "Dry run on a CPU: the times mean nothing"
        else:
            major, minor = torch.cuda.get_device_capability(self.device)
            hardware = f"{torch.cuda.get_device_name(self.device)} (sm_{major}{minor})"
        return f"{hardware}; torch {torch.__version__}, Triton {triton.__version__}"


@contextlib.contextmanager
def kernel_path(path: str) -> Iterator[None]:
    with mock.patch.dict(os.environ, PADDLE_COMPAT_KERNELS=path):
        yield


@contextlib.contextmanager
def fp32_precision(precision: str) -> Iterator[None]:
    previous = torch.backends.cuda.matmul.fp32_precision
    torch.backends.cuda.matmul.fp32_precision = precision
    try:
        yield
    finally:
        torch.backends.cuda.matmul.fp32_precision = previous
