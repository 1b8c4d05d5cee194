"""Small photographs: 3072 values from 0 to 1, a channel after another, and a label."""

import itertools

from ..reader import Reader
from ..vision.datasets import Cifar10, Cifar100

__all__ = ["test10", "test100", "train10", "train100"]


def _reader(kind: type[Cifar10], mode: str, cycle: bool = False) -> Reader:
    data = kind(mode=mode, backend="cv2").data
    return lambda: (
        ((x / 255).astype("float32"), int(y)) for x, y in (itertools.cycle(data) if cycle else data)
    )


def train10(cycle: bool = False) -> Reader:
    return _reader(Cifar10, "train", cycle)


def test10(cycle: bool = False) -> Reader:
    return _reader(Cifar10, "test", cycle)


def train100() -> Reader:
    return _reader(Cifar100, "train")


def test100() -> Reader:
    return _reader(Cifar100, "test")
