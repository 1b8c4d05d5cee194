"""The kernels of the sequence ops."""

import numpy as np

from ..native import Array, native


@native
def first_greatest(x: Array, starts: Array, lengths: Array, best: Array, rows: Array) -> None:
    """Writes each sequence's greatest values, and the first rows that hold them. An empty one is left alone."""
    for n in range(len(starts)):
        for r in range(max(starts[n], 0), starts[n] + lengths[n]):
            is_first = r == starts[n]
            for j in range(x.shape[1]):
                value, most, row = x[r, j], best[n, j], rows[n, j]
                wins = is_first | (value > most) | (value != value)
                best[n, j], rows[n, j] = value if wins else most, r if wins else row


@native
def softmax(x: Array, starts: Array, lengths: Array, out: Array) -> None:
    for n in range(len(starts)):
        first, end = starts[n], starts[n] + lengths[n]
        most, total = x[min(first, len(x) - 1)], 0.0
        for r in range(first, end):
            most = max(most, x[r])
        for r in range(first, end):
            out[r] = np.exp(x[r] - most)
            total += out[r]
        for r in range(first, end):
            out[r] /= total


@native
def softmax_backward(y: Array, grad: Array, starts: Array, lengths: Array, out: Array) -> None:
    for n in range(len(starts)):
        total = 0.0
        for r in range(starts[n], starts[n] + lengths[n]):
            total += y[r] * grad[r]
        for r in range(starts[n], starts[n] + lengths[n]):
            out[r] = y[r] * (grad[r] - total)
