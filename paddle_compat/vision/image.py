"""Which library opens image files."""

from typing import Any

from PIL import Image

from .._core.checks import check_choice
from ..utils import try_import
from .transforms import functional

__all__ = ["get_image_backend", "image_load", "set_image_backend"]

_BACKENDS = ("pil", "cv2", "tensor")
_backend = "pil"


def set_image_backend(backend: str) -> None:
    global _backend
    check_choice(backend, "backend", _BACKENDS)
    _backend = backend


def get_image_backend() -> str:
    return _backend


def image_load(path: str, backend: str | None = None) -> Any:
    """A PIL image, a BGR array from OpenCV, or a float tensor with its channels first."""
    backend = backend or _backend
    check_choice(backend, "backend", _BACKENDS)
    if backend == "cv2":
        return try_import("cv2").imread(path)
    return Image.open(path) if backend == "pil" else functional.to_tensor(Image.open(path))
