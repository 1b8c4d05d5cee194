"""The kernels that pair boxes off, one pair after another."""

import numpy as np

from ..native import Array, native

_LEAST_SIMILARITY = 1e-6


@native
def _best_free(similarity: Array, row: int, rows: Array) -> int:
    column, most = -1, -np.inf
    for j in range(len(rows)):
        if similarity[row, j] > most and rows[j] < 0:
            column, most = j, similarity[row, j]
    return column if most >= _LEAST_SIMILARITY else -1


@native
def match(similarity: Array, threshold: float, rows: Array, best: Array) -> None:
    """Writes each column's row and their similarity over -1 and 0. The best free pair is taken, again and again.

    Then each column that is left takes its most similar row, from `threshold` up.
    """
    count, columns = similarity.shape
    wanted = np.empty(count, np.int64)
    for i in range(count):
        wanted[i] = _best_free(similarity, i, rows)
    for _ in range(count):
        row = -1
        for i in range(count):
            if wanted[i] >= 0 and (row < 0 or similarity[i, wanted[i]] > similarity[row, wanted[row]]):
                row = i
        if row < 0:
            break
        column, wanted[row] = wanted[row], -1
        rows[column], best[column] = row, similarity[row, column]
        for i in range(count):
            if wanted[i] == column:
                wanted[i] = _best_free(similarity, i, rows)
    for j in range(columns):
        if rows[j] < 0 and threshold < np.inf:
            for i in range(count):
                if similarity[i, j] >= max(threshold, _LEAST_SIMILARITY) and similarity[i, j] > best[j]:
                    rows[j], best[j] = i, similarity[i, j]


@native
def judge(
    overlap: Array, labels: Array, true_labels: Array, ignored: Array, threshold: float, out: Array
) -> None:
    """For one image's detections, best first: 1 if it is the first to find a true box, and -1 if that is ignored."""
    is_found = np.zeros(len(true_labels), np.bool_)
    for i in range(len(labels)):
        nearest = -1
        for j in range(len(true_labels)):
            if true_labels[j] == labels[i] and (nearest < 0 or overlap[i, j] > overlap[i, nearest]):
                nearest = j
        if nearest >= 0 and overlap[i, nearest] > threshold:
            out[i] = -1 if ignored[nearest] else 0 if is_found[nearest] else 1
            is_found[nearest] = True
