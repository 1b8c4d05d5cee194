"""YOLOv3's kernels, for float32. Predictions are `[images, anchors, 5 + classes, rows, columns]`."""

import math

import numpy as np

from ..native import Array, native


@native
def decode(
    x: Array, squashed: Array, confidence: Array, anchors: Array, extents: Array, scale: float, clips: bool,
    boxes: Array, scores: Array,
) -> None:  # fmt: skip
    """Fills in the cells with a confidence of 0 or more. `squashed` is the sigmoid of `x`, and `anchors` in cells."""
    images, count, _, rows, columns = x.shape
    for n in range(images):
        for a in range(count):
            for i in range(rows):
                for j in range(columns):
                    sure, k = confidence[n, a, i, j], (a * rows + i) * columns + j
                    if sure < 0:
                        continue
                    for axis in range(2):
                        extent = extents[n, 1 - axis]
                        cell = extent / (rows if axis else columns)
                        centre = (
                            (i if axis else j) + squashed[n, a, axis, i, j] * scale - (scale - 1) / 2
                        ) * cell
                        half = np.exp(x[n, a, 2 + axis, i, j]) * anchors[a, axis] * cell / 2
                        boxes[n, k, axis] = max(centre - half, 0) if clips else centre - half
                        boxes[n, k, 2 + axis] = min(centre + half, extent - 1) if clips else centre + half
                    for c in range(scores.shape[2]):
                        scores[n, k, c] = squashed[n, a, 5 + c, i, j] * sure


@native
def _overlap(x: float, y: float, width: float, height: float, truth: Array, n: int, t: int) -> float:
    x1, y1, width1, height1 = truth[n, t, 0], truth[n, t, 1], truth[n, t, 2], truth[n, t, 3]
    across = min(x + width / 2, x1 + width1 / 2) - max(x - width / 2, x1 - width1 / 2)
    down = min(y + height / 2, y1 + height1 / 2) - max(y - height / 2, y1 - height1 / 2)
    shared = max(across, 0) * max(down, 0)
    return shared / (width * height + width1 * height1 - shared)


@native
def _cross_entropy(logit: float, squashed: float, label: float) -> float:
    return max(logit, 0) - logit * label - math.log(max(squashed, 1 - squashed))


@native
def loss_and_slopes(
    x: Array, squashed: Array, truth: Array, labels: Array, weights: Array, priors: Array, mask: Array,
    threshold: float, smoothing: float, scale: float, objectness: Array, match: Array, slopes: Array,
) -> Array:  # fmt: skip
    """Each image's loss. `slopes` gets its gradient, and it and `objectness` start as zeros."""
    images, count, depth, side, _ = x.shape
    losses, real = np.zeros(images), np.empty(truth.shape[1], np.int64)
    for n in range(images):
        boxes = 0
        for t in range(truth.shape[1]):
            match[n, t], real[boxes] = -1, t
            boxes += truth[n, t, 2] >= np.float32(1e-6) and truth[n, t, 3] >= np.float32(1e-6)
        for a in range(count):
            for i in range(side):
                for j in range(side):
                    across = (j + squashed[n, a, 0, i, j] * scale - (scale - 1) / 2) / side
                    down = (i + squashed[n, a, 1, i, j] * scale - (scale - 1) / 2) / side
                    width = np.exp(x[n, a, 2, i, j]) * priors[mask[a], 0]
                    height = np.exp(x[n, a, 3, i, j]) * priors[mask[a], 1]
                    for k in range(boxes):
                        if _overlap(across, down, width, height, truth, n, real[k]) > threshold:
                            objectness[n, a, i, j] = -1
        for k in range(boxes):
            t, best, most, a = real[k], 0, -1.0, -1
            width, height = truth[n, t, 2], truth[n, t, 3]
            for p in range(len(priors)):
                shared = min(width, priors[p, 0]) * min(height, priors[p, 1])
                overlap = shared / (width * height + priors[p, 0] * priors[p, 1] - shared)
                if overlap > most:
                    best, most = p, overlap
            for slot in range(count - 1, -1, -1):
                a = slot if mask[slot] == best else a
            if a < 0:
                continue
            j, i = int(truth[n, t, 0] * np.float32(side)), int(truth[n, t, 1] * np.float32(side))
            match[n, t], objectness[n, a, i, j] = a, weights[n, t]
            for c in range(depth):
                logit, chance = x[n, a, c, i, j], squashed[n, a, c, i, j]
                weight = weights[n, t] * (2 - width * height if c < 4 else 1)
                if c == 2 or c == 3:
                    error = logit - np.log(truth[n, t, c] / priors[best, c - 2])
                    losses[n] += abs(error) * weight
                    slopes[n, a, c, i, j] += ((error > 0) * 1.0 - (error < 0) * 1.0) * weight
                elif c != 4:
                    label = 1 - smoothing if c - 5 == labels[n, t] else smoothing
                    label = truth[n, t, c] * side - (i if c else j) if c < 2 else label
                    losses[n] += _cross_entropy(logit, chance, label) * weight
                    slopes[n, a, c, i, j] += (chance - label) * weight
        for a in range(count):
            for i in range(side):
                for j in range(side):
                    score, chance = objectness[n, a, i, j], squashed[n, a, 4, i, j]
                    label, weight = (1.0, score * 1.0) if score > 1e-5 else (0.0, (score > -0.5) * 1.0)
                    losses[n] += _cross_entropy(x[n, a, 4, i, j], chance, label) * weight
                    slopes[n, a, 4, i, j] = (chance - label) * weight
    return losses
