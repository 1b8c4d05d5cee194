"""The releases of Python, torch and NumPy between which the project's tests have been run."""

import platform
import re
from collections.abc import Iterator

import numpy as np
import torch

#: The oldest and the newest. docs/running.md gives them too.
TESTED = {"Python": ("3.10", "3.13"), "torch": ("2.11", "2.16"), "NumPy": ("1.24", "2.6")}


def release(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def untested() -> Iterator[str]:
    """What this environment has that the tests have never run on."""
    found = {"Python": platform.python_version(), "torch": torch.__version__, "NumPy": np.__version__}
    for name, (oldest, newest) in TESTED.items():
        if not release(oldest) <= release(found[name]) <= release(newest):
            yield f"{name} {found[name]} is outside the tested releases, {oldest} to {newest}."
    if platform.system() != "Linux":
        yield f"The tests have run on Linux only, not on {platform.system()}."
