"""Choosing the magnitude at which to clip, from a histogram of magnitudes."""

import numpy as np

from .weights import largest


def bin_at_share(hist: np.ndarray, share: float) -> int:
    """The first bin by which that share of the values has been counted."""
    running = np.cumsum(hist / hist.sum(dtype="float64"))
    return min(int(np.searchsorted(running, share)), len(hist) - 1)


def _times_log(counts: np.ndarray, x: np.ndarray) -> np.ndarray:
    return counts * np.log(np.where(counts > 0, x, 1))


def cal_kl_threshold(hist: np.ndarray, bin_width: float, bits: int) -> float:
    """The cut in the upper half at which the clipped histogram loses least by merging into the integer steps.

    The loss is their KL divergence. Running sums give it for every cut at once.
    """
    hist, half = np.asarray(hist, "float64"), (len(hist) - 1) // 2
    cuts = np.arange(max(half, 1), len(hist))
    cuts = cuts[hist[cuts - 1] > 0]
    if not len(cuts):
        return float((np.flatnonzero(hist[: half + 1]).max(initial=0) + 0.5) * bin_width)
    below, filled, entropy = (np.r_[0, np.cumsum(x)] for x in (hist, hist > 0, _times_log(hist, hist)))
    steps = largest(bits) if 0 < largest(bits) <= len(hist) else 1
    # Each step takes equally many bins, and the last takes the rest too.
    edges = np.c_[np.outer(cuts // steps, np.arange(steps)), cuts]
    merged, clipped = np.diff(below[edges]), below[-1] - below[cuts]
    spread = merged / np.maximum(np.diff(filled[edges]), 1)
    merged[:, -1] += clipped
    last = hist[cuts - 1] + clipped
    losses = entropy[cuts - 1] + _times_log(last, last) - _times_log(merged, spread).sum(1)
    losses += below[-1] * np.log(below[cuts])
    return float((cuts[losses.argmin()] + 0.5) * bin_width)
