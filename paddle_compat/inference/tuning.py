"""Collecting the shapes that a predictor is given, for TensorRT to be tuned to."""

import threading
from collections import Counter, defaultdict
from collections.abc import Mapping

import torch

from .._formats.shape_ranges import Shape, ShapeRange, write_ranges


class ShapeCollector:
    """Paddle writes the file when the predictor is destroyed. This writes it whenever a range changes."""

    def __init__(self, path: str) -> None:
        self._path, self._lock = path, threading.Lock()
        #: How often each size came, by input and axis.
        self._sizes: dict[tuple[str, int], Counter[int]] = defaultdict(Counter)
        self._written: dict[str, ShapeRange] | None = None

    def see(self, feeds: Mapping[str, torch.Tensor]) -> None:
        with self._lock:
            ranges = {name: self._counted(name, tuple(x.shape)) for name, x in feeds.items()}
            if ranges != self._written:
                write_ranges(self._path, ranges)
                self._written = ranges

    def _counted(self, name: str, shape: Shape) -> ShapeRange:
        """The usual shape has each axis's commonest size."""
        axes = [self._sizes[name, axis] for axis in range(len(shape))]
        for counts, size in zip(axes, shape):
            counts[size] += 1
        usual = tuple(counts.most_common(1)[0][0] for counts in axes)
        return ShapeRange(tuple(map(min, axes)), usual, tuple(map(max, axes)))
