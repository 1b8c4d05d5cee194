"""Layers from waveforms of shape `[batch, time]` to features of shape `[batch, bins, frames]`."""

from typing import Any

from .. import signal
from .. import tensor as T
from .._core.tensor import Tensor
from ..nn import Layer
from .functional import compute_fbank_matrix, create_dct, get_window, power_to_db

__all__ = ["MFCC", "LogMelSpectrogram", "MelSpectrogram", "Spectrogram"]

Window = str | tuple[Any, ...]


class Spectrogram(Layer):
    def __init__(
        self,
        n_fft: int = 512,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: Window = "hann",
        power: float = 1.0,
        center: bool = True,
        pad_mode: str = "reflect",
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        assert power > 0, f"power must be positive, not {power}."
        self.power, self._sizes = power, (n_fft, hop_length, win_length or n_fft)
        self._center, self._pad_mode = center, pad_mode
        self.register_buffer("fft_window", get_window(window, win_length or n_fft, dtype=dtype))

    def forward(self, x: Tensor) -> Tensor:
        spectrum = signal.stft(x, *self._sizes, self.fft_window, self._center, self._pad_mode)
        return T.pow(T.abs(spectrum), self.power)


class MelSpectrogram(Layer):
    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 2048,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: Window = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float = "slaney",
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        self._spectrogram = Spectrogram(n_fft, hop_length, win_length, window, power, center, pad_mode, dtype)
        self.n_mels, self.f_min, self.f_max, self.htk, self.norm = n_mels, f_min, f_max, htk, norm
        top = sr // 2 if f_max is None else f_max
        self.register_buffer(
            "fbank_matrix", compute_fbank_matrix(sr, n_fft, n_mels, f_min, top, htk, norm, dtype)
        )

    def forward(self, x: Tensor) -> Tensor:
        return T.matmul(self.fbank_matrix, self._spectrogram(x))


class LogMelSpectrogram(Layer):
    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 512,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Window = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float = "slaney",
        ref_value: float = 1.0,
        amin: float = 1e-10,
        top_db: float | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        frames = n_fft, hop_length, win_length, window, power, center, pad_mode
        self._melspectrogram = MelSpectrogram(sr, *frames, n_mels, f_min, f_max, htk, norm, dtype)
        self.ref_value, self.amin, self.top_db = ref_value, amin, top_db

    def forward(self, x: Tensor) -> Tensor:
        return power_to_db(self._melspectrogram(x), self.ref_value, self.amin, self.top_db)


class MFCC(Layer):
    """After `sr` and `n_mfcc`, the arguments are those of LogMelSpectrogram."""

    def __init__(self, sr: int = 22050, n_mfcc: int = 40, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        self._log_melspectrogram = LogMelSpectrogram(sr, *args, **kwargs)
        filters = self._log_melspectrogram._melspectrogram.fbank_matrix
        assert n_mfcc <= filters.shape[0], f"n_mfcc ({n_mfcc}) can't exceed n_mels ({filters.shape[0]})."
        self.register_buffer("dct_matrix", create_dct(n_mfcc, filters.shape[0], dtype=filters.dtype))

    def forward(self, x: Tensor) -> Tensor:
        return T.matmul(self.dct_matrix, self._log_melspectrogram(x), transpose_x=True)
