"""Reads `PADDLE_COMPAT_KERNELS` and says which implementation serves a device."""

import functools
import importlib.util
import os

import torch

SWITCH = "PADDLE_COMPAT_KERNELS"

_TRITON_INSTALLED = importlib.util.find_spec("triton") is not None


def setting() -> str:
    value = os.environ.get(SWITCH) or "auto"
    if value not in ("auto", "triton", "torch"):
        raise ValueError(f"{SWITCH}={value!r} is not a kernel path; use 'auto', 'triton' or 'torch'.")
    return value


def selected_path(device: torch.device | str) -> str:
    """Return "torch", "triton", or "auto" where the two are timed against each other for each shape."""
    wanted = setting()
    if wanted == "torch":
        return "torch"
    if not isinstance(device, torch.device):
        device = torch.device(device)
    if wanted == "auto":
        return "auto" if device.type == "cuda" and _TRITON_INSTALLED and _is_supported(device) else "torch"
    if device.type == "meta":
        return "torch"
    if not _TRITON_INSTALLED:
        raise RuntimeError(
            f"{SWITCH}=triton, but Triton is not installed. "
            f"Run `pip install triton` (Linux only), or set {SWITCH}=auto."
        )
    if device.type == "cpu" or (device.type == "cuda" and _is_supported(device)):
        return "triton"
    raise RuntimeError(
        f"{SWITCH}=triton needs a CPU or an NVIDIA GPU of compute capability 8.0 or later, "
        f"and {device} is neither. Set {SWITCH}=auto."
    )


@functools.cache
def _is_supported(gpu: torch.device) -> bool:
    return torch.version.hip is None and torch.cuda.get_device_capability(gpu) >= (8, 0)
