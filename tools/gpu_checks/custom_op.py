"""A `.cu` file, built by nvcc and run with its gradient."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from torch.utils.cpp_extension import CUDA_HOME

import paddle_compat as paddle
from paddle_compat.utils.cpp_extension import load

from .machine import Machine, Skipped
from .training import assert_close


def from_cuda_source(machine: Machine) -> Iterator[str]:
    if machine.dry_run or CUDA_HOME is None:
        raise Skipped("it needs a GPU and nvcc")
    with tempfile.TemporaryDirectory() as folder:
        ramp = load("ramp", [str(Path(__file__).with_name("ramp.cu"))], build_directory=folder).checked_ramp
    values = np.random.default_rng(0).normal(size=(300, 7))
    for dtype in ("float16", "float32", "float64"):
        given = values.astype(dtype)
        x = paddle.to_tensor(given, stop_gradient=False)
        out = ramp(x.t(), 2.0)
        found = [out.numpy(), paddle.grad(out, x)[0].numpy()]
        yield assert_close(dtype, found, [2 * given.T.clip(0), 2.0 * (given > 0)], 0)
