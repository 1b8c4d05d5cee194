"""Show versions, devices and settings, and what would keep a Paddle program from running as you expect."""

import argparse
import importlib.metadata
import os
import platform
import shutil
import sys
from collections.abc import Iterator

import numpy as np
import torch

from .. import _torch_private as private
from .._core import level
from .._core.alias import SWITCH
from .._core.place import VIRTUAL_GPUS, current_device
from .._core.state import state
from .environment import claimants, removal
from .terminal import printable, table
from .tested import TESTED, release, untested

#: What is wrong, and the remedy.
Conflict = tuple[str, str]

_EXTRAS = {"triton": "triton", "onnx": "onnx", "torch-tensorrt": "tensorrt"}
_KERNEL_PATHS = {
    "auto": "Triton or torch, whichever is faster for each shape",
    "torch": "torch",
    "triton": "Triton",
}


def _version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def own_version() -> str:
    return _version("paddle_compat") or "not installed"


def _devices() -> Iterator[str]:
    yield f"CPU, {torch.get_num_threads()} of {os.cpu_count()} threads"
    for index in range(torch.cuda.device_count()):
        gpu = torch.cuda.get_device_properties(index)
        yield f"gpu:{index}, {gpu.name}, {gpu.total_memory >> 30} GiB, capability {gpu.major}.{gpu.minor}"
    if state.virtual_gpus:
        yield f"{state.virtual_gpus} virtual GPUs, which compute on the CPU"
    elif not torch.cuda.device_count():
        yield "no GPU; --virtual-gpus N runs GPU-only programs on the CPU"


def _kernel_path(conflicts: list[Conflict]) -> str:
    from ..kernels import paths

    try:
        path, device = paths.selected_path(current_device()), current_device()
    except (ValueError, RuntimeError) as error:
        conflicts.append((str(error), f"Unset {paths.SWITCH}."))
        return "none works"
    slow = ", in its interpreter, which is slow" if (path, device.type) == ("triton", "cpu") else ""
    return f"{_KERNEL_PATHS[path]}{slow} ({paths.SWITCH}={paths.setting()})"


def _reach() -> str:
    first = next(claimants(), None)
    if first and first.kind == "alias" and os.environ.get(SWITCH) != "0":
        return "gives paddle_compat in every program of this environment"
    return "needs `paddle-compat run`, or `paddle-compat install` once"


def _conflicts() -> Iterator[Conflict]:
    for other in claimants():
        if other.kind == "real":
            yield (
                f"A real Paddle {other.version}".strip()
                + f" is at {other.path}. Plain `python` imports that one.",
                f"Start programs with `paddle-compat run`, or {removal(other)}. `diff` can use one from elsewhere.",
            )
        elif other.kind == "other":
            yield (
                f"{other.path} is named paddle. Plain `python` imports it, and `paddle-compat run` hides it.",
                "Rename it.",
            )
    if os.environ.get(SWITCH) == "0":
        yield f"{SWITCH}=0, so `import paddle` never gives paddle_compat.", f"Unset {SWITCH}."
    oldest, newest = TESTED["torch"]
    remedy = f"Run `pip install 'torch>={oldest},<={newest}.99'`."
    if release(torch.__version__) < release(oldest):
        yield f"torch {torch.__version__} is too old.", remedy
    lacking = [path for path in private.absent if path not in private.public_routes and "mkldnn" not in path]
    if lacking:
        yield f"torch {torch.__version__} lacks {', '.join(lacking)}, which some programs need.", remedy
    if state.virtual_gpus and torch.cuda.device_count():
        yield "Virtual GPUs are on, so the real ones are idle.", f"Unset {VIRTUAL_GPUS}."
    elif shutil.which("nvidia-smi") and not torch.cuda.device_count() and not state.virtual_gpus:
        if torch.version.cuda is None:
            yield (
                "There is an NVIDIA driver, but this torch is a CPU build.",
                "Install a CUDA build of torch.",
            )
        else:
            yield (
                f"There is an NVIDIA driver, but torch for CUDA {torch.version.cuda} finds no GPU.",
                "Check CUDA_VISIBLE_DEVICES, and that `nvidia-smi` shows a GPU and that CUDA version or a later one.",
            )


def main(args: argparse.Namespace) -> int:
    conflicts = list(_conflicts())
    source = "--api" if args.api else level.VARIABLE if os.environ.get(level.VARIABLE) else "the default"
    rows = [
        (
            "paddle_compat",
            f"{own_version()}, at {sys.modules['paddle_compat'].__path__[0]}",
        ),
        ("Python", f"{platform.python_version()}, at {sys.executable}"),
        ("torch", torch.__version__),
        ("NumPy", np.__version__),
        *(
            (name, _version(name) or f"absent; optional, in the extra [{extra}]")
            for name, extra in _EXTRAS.items()
        ),
        *(("" if i else "Devices", text) for i, text in enumerate(_devices())),
        ("Fused kernels", _kernel_path(conflicts)),
        ("torch.compile", "on" if state.compiles else "off"),
        ("API level", f"{state.level.name} ({source}), so paddle.__version__ is {state.level.version}"),
        ("import paddle", _reach()),
    ]
    print(*table(rows), sep="\n")
    for problem, remedy in conflicts:
        print(f"\nConflict: {printable(problem)}\n  Remedy: {printable(remedy)}")
    for note in (notes := list(untested())):
        print(f"\nUntested: {note}")
    if not conflicts and not notes:
        print("\nNo conflicts.")
    return int(bool(conflicts))
