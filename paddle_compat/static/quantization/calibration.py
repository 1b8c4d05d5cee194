"""The ways to choose an activation's scale from sample batches. Each object watches one activation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, repeat, takewhile

import numpy as np
import torch

from .thresholds import bin_at_share, cal_kl_threshold
from .weights import largest

ALGORITHMS = ("KL", "hist", "avg", "mse", "emd", "abs_max", "min_max", "ptf")
_BINS = 2048
#: The fractions of the largest magnitude that `mse` and `emd` try.
_FRACTIONS = list(takewhile(lambda fraction: fraction <= 1, accumulate(repeat(0.02), initial=0.3)))


@dataclass
class Calibration:
    algo: str
    bits: int
    hist_percent: float
    onnx_format: bool
    #: The extremes so far: of the values for `min_max`, and otherwise of their magnitudes.
    low: float = math.inf
    high: float = -math.inf
    _counts: np.ndarray = field(default_factory=lambda: np.zeros(_BINS, "int64"))
    _averages: list[float] = field(default_factory=list)
    _best: tuple[float, float] = (math.inf, 0.0)

    @property
    def has_values(self) -> bool:
        return self.low <= self.high

    def see(self, x: torch.Tensor) -> None:
        """Take a batch, in the first pass over the data."""
        low, high = map(float, torch.aminmax(x if self.algo == "min_max" else x.abs()))
        self.low, self.high = min(self.low, low), max(self.high, high)
        if self.algo == "avg":
            self._averages.append(float(x.abs().reshape(len(x) if x.ndim else 1, -1).amax(1).mean()))
        elif self.algo in ("mse", "emd"):
            for loss, scale in self._losses(x, high or 1e-8):
                if loss <= self._best[0]:
                    self._best = loss, scale
        elif self.algo == "ptf":  # As in Paddle, the last batch decides.
            scales = [(high or 1e-8) / divisor for divisor in (8, 4, 2, 1)]
            self._best = min((float((x - self._rounded(x, s, False)).square().mean()), s) for s in scales)

    def count(self, x: torch.Tensor) -> None:
        """Take a batch in the second pass, which `KL` and `hist` need since the first finds the bins."""
        self._counts += np.histogram(x.abs().cpu().numpy(), _BINS, (self.low, self.high))[0]

    def _rounded(self, x: torch.Tensor, scale: float, signed: bool) -> torch.Tensor:
        top = largest(self.bits)
        return (x / scale).mul_(top).round_().clamp_(-top - 1 if signed else 0, top).mul_(scale / top)

    def _losses(self, x: torch.Tensor, high: float) -> Iterator[tuple[float, float]]:
        mean, spread = x.mean(), x.std(correction=0) if self.algo == "emd" else 0
        for fraction in _FRACTIONS:
            rounded = self._rounded(x, fraction * high, self.onnx_format)
            if self.algo == "mse":
                loss = rounded.sub_(x).square_().mean()
            else:
                centre = rounded.mean()
                loss = (mean - centre).abs() + (spread - rounded.sub_(centre).square_().mean().sqrt()).abs()
            yield float(loss), fraction * high

    def threshold(self) -> float:
        width = (self.high - self.low or 1) / _BINS
        if self.algo == "KL":
            return cal_kl_threshold(self._counts, width, self.bits)
        if self.algo == "hist":
            return (bin_at_share(self._counts, self.hist_percent) + 0.5) * width
        if self.algo == "avg":
            return float(np.mean(self._averages))
        return self.high if self.algo == "abs_max" else self._best[1]
