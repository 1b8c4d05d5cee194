"""The ways in which `ImperativePTQ` finds a scale. Each object watches one group of tensors."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import nn
from ..._core.arrays import to_numpy
from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ...static.quantization.thresholds import bin_at_share, cal_kl_threshold
from ...static.quantization.weights import abs_max

__all__ = [
    "SUPPORT_ACT_QUANTIZERS",
    "SUPPORT_WT_QUANTIZERS",
    "AbsmaxQuantizer",
    "BaseQuantizer",
    "HistQuantizer",
    "KLQuantizer",
    "PerChannelAbsmaxQuantizer",
]


class BaseQuantizer(ABC):
    def __init__(self, quant_bits: int = 8) -> None:
        check_choice(quant_bits, "quant_bits", range(1, 17))
        self.quant_bits = quant_bits
        self.abs_max_vals: list[Any] = []
        self.thresholds: list[Any] = []

    @abstractmethod
    def sample_data(self, layer: nn.Layer, tensors: Sequence[Tensor]) -> None: ...

    @abstractmethod
    def cal_thresholds(self) -> None: ...


class AbsmaxQuantizer(BaseQuantizer):
    def sample_data(self, layer: nn.Layer, tensors: Sequence[Tensor]) -> None:
        found = [self._largest(layer, x) for x in tensors]
        self.abs_max_vals = [np.maximum(*pair).tolist() for pair in zip(self.abs_max_vals or found, found)]

    def _largest(self, layer: nn.Layer, x: Tensor) -> Any:
        return float(x._t.detach().abs().max())

    def cal_thresholds(self) -> None:
        self.thresholds = self.abs_max_vals


class PerChannelAbsmaxQuantizer(AbsmaxQuantizer):
    def _largest(self, layer: nn.Layer, x: Tensor) -> Any:
        return abs_max(to_numpy(x._t.float()), int(isinstance(layer, nn.Linear | nn.Conv2DTranspose)))


class BaseHistQuantizer(BaseQuantizer):
    def __init__(self, quant_bits: int = 8, bins: int = 1024, upsample_bins: int = 64) -> None:
        super().__init__(quant_bits)
        self.bins, self.upsample_bins = bins, upsample_bins
        self.hists: list[np.ndarray] = []

    def sample_data(self, layer: nn.Layer, tensors: Sequence[Tensor]) -> None:
        if not self.hists:
            self.abs_max_vals, self.hists = [0.0] * len(tensors), [np.zeros(self.bins) for _ in tensors]
        for i, x in enumerate(tensors):
            magnitudes = to_numpy(x._t.detach().abs().float())
            if top := float(magnitudes.max(initial=0)):
                self._widen(i, top)
                self.hists[i] += np.histogram(magnitudes, self.bins, (0, self.abs_max_vals[i]))[0]

    def _widen(self, i: int, top: float) -> None:
        """Each bin is split into `upsample_bins` parts, and a new one takes the fewest that reach `top`."""
        old = self.abs_max_vals[i]
        if not old:
            self.abs_max_vals[i] = top
        elif top > old:
            growth = math.ceil(top * self.upsample_bins / old) / self.upsample_bins
            edges = np.arange(self.bins + 1)
            self.hists[i] = np.diff(np.interp(edges * growth, edges, np.r_[0, np.cumsum(self.hists[i])]))
            self.abs_max_vals[i] = old * growth

    def cal_thresholds(self) -> None:
        pairs = zip(self.hists, self.abs_max_vals)
        self.thresholds = [self._threshold(hist, top / self.bins) if top else 0.0 for hist, top in pairs]

    @abstractmethod
    def _threshold(self, hist: np.ndarray, width: float) -> float: ...


class HistQuantizer(BaseHistQuantizer):
    def __init__(
        self, quant_bits: int = 8, bins: int = 1024, upsample_bins: int = 64, hist_percent: float = 0.99999
    ) -> None:
        super().__init__(quant_bits, bins, upsample_bins)
        self.hist_percent = hist_percent

    def _threshold(self, hist: np.ndarray, width: float) -> float:
        return (bin_at_share(hist, self.hist_percent) - 0.5) * width


class KLQuantizer(BaseHistQuantizer):
    def _threshold(self, hist: np.ndarray, width: float) -> float:
        return cal_kl_threshold(hist, width, self.quant_bits)


SUPPORT_ACT_QUANTIZERS = [AbsmaxQuantizer, HistQuantizer, KLQuantizer]
SUPPORT_WT_QUANTIZERS = [AbsmaxQuantizer, PerChannelAbsmaxQuantizer]
