"""The numbers that every side starts from, and the sample of its results that is compared."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

#: The sizes of the models. An image batch is (images, side), and a sequence batch is (sequences, steps, width).
MLP, MLP_BATCH = (64, 128, 128, 10), 32
IMAGES, IMAGES_FOR_MEMORY = (8, 64), (16, 160)
ENCODER, HEADS, FEED_FORWARD = (8, 64, 256), 4, 1024
LSTM = (32, 35, 256)
GEMM = (16, 128, 768)
CLASSES, DEPTH, RATE = 10, 2, 1e-3


def noise(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).random(shape, dtype="float32") * 2 - 1


def labels(count: int) -> np.ndarray:
    return np.arange(count, dtype="int64") % CLASSES


def weight(shape: Any, position: int) -> np.ndarray:
    """The first value of a model's parameter, in Paddle's layout."""
    inputs = shape[0] if len(shape) <= 2 else int(np.prod(shape[1:]))
    return noise(*shape, seed=position) / np.float32(math.sqrt(inputs))


def sample(result: Any) -> list[float]:
    """The size and norm of each array in a result, and some of its elements."""
    if isinstance(result, (list, tuple)):
        return [number for item in result for number in sample(item)]
    if hasattr(result, "numpy"):
        result = result.detach().numpy()
    flat = np.asarray(result, dtype="float64").ravel()
    return [flat.size, float(np.linalg.norm(flat)), *flat[:: max(flat.size // 61, 1)].tolist()]
