"""Loading batches, and saving and loading a checkpoint, in Paddle's API."""

import os
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

import paddle

from .inputs import noise


class _Images(paddle.io.Dataset):
    def __init__(self) -> None:
        self.pixels = (noise(16, 3, 128, 128) * 127 + 128).astype("uint8")

    def __len__(self) -> int:
        return 4096

    def __getitem__(self, index: int) -> Any:
        return self.pixels[index % 16].astype("float32") / 255, np.array([index], "int64")


def epoch() -> Callable[[], Any]:
    loader = paddle.io.DataLoader(_Images(), batch_size=32, num_workers=2)
    return lambda: [float(images[0, 0, 0, 0]) + int(label[0, 0]) for images, label in loader]


def checkpoint(action: str, megabytes: int) -> Callable[[], Any]:
    """The tensors take 16 MB each."""
    block = noise(2048, 2048)
    tensors = {f"w{i}": paddle.to_tensor(block + i) for i in range(megabytes // 16)}
    folder = tempfile.TemporaryDirectory()

    def path() -> str:  # It keeps the folder alive.
        return os.path.join(folder.name, "model.pdparams")

    def save() -> Any:
        paddle.save(tensors, path())
        size = os.path.getsize(path())
        os.remove(path())
        return size >> 20

    if action == "save":
        return save
    paddle.save(tensors, path())
    tensors.clear()
    return lambda: [float(value[7, 7]) for value in paddle.load(path()).values()]
