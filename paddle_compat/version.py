"""The version of the Paddle release that the API level stands for, and the libraries under it."""

import torch

from ._core.namespace import missing_name
from ._core.place import gpu_count
from ._core.state import state

__all__ = ["cuda", "cudnn", "nccl", "show", "xpu", "xpu_xccl"]

rc = "0"
istaged = is_tagged = True
#: No commit of Paddle's built this. Paddle's own word for that is "Unknown".
commit = "Unknown"
with_mkl = "ON" if torch.backends.mkl.is_available() else "OFF"
xpu_version = xpu_xccl_version = cinn_version = "False"

#: What virtual GPUs report.
_VIRTUAL_CUDA, _VIRTUAL_CUDNN = "12.0", "8.9.0"


def _release() -> dict[str, str]:
    text = state.level.version
    return {"full_version": text, **dict(zip(("major", "minor", "patch"), text.split(".")))}


def __getattr__(name: str) -> str:
    if name in ("cuda_version", "cudnn_version"):
        return cuda() if name == "cuda_version" else cudnn()
    if name not in _release():
        raise missing_name(__name__, name, [*globals(), *_release()])
    return _release()[name]


def cuda() -> str:
    """The CUDA version, or "False" without a GPU."""
    if not gpu_count():
        return "False"
    return _VIRTUAL_CUDA if state.virtual_gpus else str(torch.version.cuda)


def cudnn() -> str:
    if not gpu_count():
        return "False"
    if state.virtual_gpus:
        return _VIRTUAL_CUDNN
    number = torch.backends.cudnn.version() or 0
    major, rest = divmod(number, 10000 if number >= 90000 else 1000)
    return f"{major}.{rest // 100}.{rest % 100}"


def nccl() -> str:
    if state.virtual_gpus or not gpu_count():
        return "0"
    major, minor, patch = torch.cuda.nccl.version()[:3]
    return str(major * 10000 + minor * 100 + patch)


def mkl() -> str:
    return with_mkl


def xpu() -> str:
    return xpu_version


xpu_xccl = cinn = xpu


def show() -> None:
    for name, value in (
        _release() | {"rc": rc, "cuda": cuda(), "cudnn": cudnn(), "torch": torch.__version__}
    ).items():
        print(f"{name}: {value}")
