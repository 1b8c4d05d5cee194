"""Pascal VOC's segmentation task: an RGB image and its mask, as arrays of bytes."""

import numpy as np

from ..reader import Reader
from ..vision.datasets import VOC2012

__all__ = ["test", "train", "val"]


def _reader(mode: str) -> Reader:
    pairs = VOC2012(mode=mode, backend="pil")
    return lambda: (tuple(map(np.array, pairs[i])) for i in range(len(pairs)))


def train() -> Reader:
    return _reader("train")


def test() -> Reader:
    return _reader("test")


def val() -> Reader:
    return _reader("valid")
