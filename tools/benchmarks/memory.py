"""A process's resident memory, on Linux."""

import importlib
import re
import sys
from pathlib import Path
from typing import Any


def resident(field: str = "VmRSS") -> int:
    """In bytes. `VmHWM` is the peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def peak(function: str, **options: Any) -> int:
    """What building a model and training it for three steps adds to a process that has done its imports."""
    module, name = function.split(".")
    build = getattr(importlib.import_module(f"benchmarks.{module}"), name)
    if "torch" in sys.modules:
        importlib.import_module("torch._dynamo")  # torch's optimizers load it.
    before = resident()
    step = build(**options)
    for _ in range(3):
        step()
    return resident("VmHWM") - before
