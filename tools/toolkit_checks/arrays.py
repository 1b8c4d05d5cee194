"""Fixed weights and inputs, and short sketches of arrays that keep the distances between them."""

import zlib
from functools import cache
from math import prod

import numpy as np

BUCKETS = 64
# A prime, so that no two rows of a weight repeat each other.
PERIOD = 1_048_573


@cache
def pool() -> np.ndarray:
    return np.random.RandomState(0).standard_normal(2 * PERIOD).astype("float32")


def noise(name: str, *shape: int) -> np.ndarray:
    """Standard normal values that depend on the name alone."""
    start = zlib.crc32(name.encode()) % PERIOD
    return np.resize(pool()[start : start + min(prod(shape), PERIOD)], shape)


def fixed_weight(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """A value for a parameter, scaled so that signals neither die nor overflow in a deep network."""
    value = noise(name, *shape)
    if len(shape) > 1:
        value *= max(shape[0] if len(shape) == 2 else prod(shape[1:]), 1) ** -0.5
    elif name.endswith(("weight", "_variance", "scale")):
        value = 0.8 + 0.1 * np.tanh(value)
    else:
        value *= 0.05
    return np.asarray(value, dtype="float32")


def sketch(array: np.ndarray) -> dict:
    """The shape, the count of values that aren't finite, and a random projection of the others."""
    flat = array.ravel()
    finite = np.isfinite(flat)
    bad = flat.size - int(np.count_nonzero(finite))
    if bad:
        flat = np.where(finite, flat, 0)
    sums = np.zeros(BUCKETS)
    step = 2**20
    for index, start in enumerate(range(0, flat.size, step)):
        part = flat[start : start + step]
        part = part * pool()[index : index + part.size]
        whole = part.size - part.size % BUCKETS
        sums += part[:whole].reshape(-1, BUCKETS).sum(0, dtype="float64")
        sums[: part.size - whole] += part[whole:]
    # Scaled so that the projection's length estimates the root mean square.
    return {"shape": list(array.shape), "bad": bad, "values": (sums / max(flat.size, 1) ** 0.5).tolist()}
