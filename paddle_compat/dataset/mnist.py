"""Handwritten digits: 784 pixels from -1 to 1, and a label."""

from ..reader import Reader
from ..vision.datasets import MNIST

__all__ = ["test", "train"]


def _reader(mode: str) -> Reader:
    data = MNIST(mode=mode, backend="cv2")
    return lambda: ((x.ravel() / 255 * 2 - 1, y.item()) for x, y in zip(data.images, data.labels))


def train() -> Reader:
    return _reader("train")


def test() -> Reader:
    return _reader("test")
