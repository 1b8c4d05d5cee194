"""WAV files of 16-bit samples."""

import os
import wave
from dataclasses import dataclass
from typing import IO

import numpy as np

from ... import tensor as T
from ..._core.tensor import Tensor
from ..._formats.files import writing

File = str | os.PathLike[str] | IO[bytes]
_FULL_SCALE = 2**15


@dataclass
class AudioInfo:
    sample_rate: int
    num_samples: int
    num_channels: int
    bits_per_sample: int
    encoding: str


def _opened(file: File) -> wave.Wave_read:
    try:
        return wave.open(os.fspath(file) if isinstance(file, os.PathLike) else file, "rb")
    except (wave.Error, EOFError) as error:
        raise NotImplementedError(
            f"{file} is not a WAV file of whole-number samples ({error or 'it ends too soon'}). For other formats, "
            "install paddleaudio and call paddle.audio.backends.set_backend('soundfile')."
        ) from None


def info(filepath: File) -> AudioInfo:
    with _opened(filepath) as sound:
        return AudioInfo(
            sound.getframerate(), sound.getnframes(), sound.getnchannels(), 8 * sound.getsampwidth(), "PCM_S"
        )


def load(
    filepath: File,
    frame_offset: int = 0,
    num_frames: int = -1,
    normalize: bool = True,
    channels_first: bool = True,
) -> tuple[Tensor, int]:
    """The samples as float32, and their rate. As in Paddle, `frame_offset` counts only beside `num_frames`."""
    with _opened(filepath) as sound:
        if sound.getsampwidth() != 2:
            raise NotImplementedError(
                f"{filepath} has {8 * sound.getsampwidth()} bits a sample. Only 16 can be read."
            )
        channels, frames, rate = sound.getnchannels(), sound.getnframes(), sound.getframerate()
        data = sound.readframes(frames)
    if len(data) != 2 * channels * frames:
        raise ValueError(f"{filepath} is cut short: it has fewer than the {frames} frames that it declares.")
    samples = np.frombuffer(data, np.int16).reshape(frames, channels)
    if num_frames != -1:
        samples = samples[frame_offset : frame_offset + num_frames]
    values = samples.astype(np.float32) / (_FULL_SCALE if normalize else 1)
    return T.to_tensor(values.T if channels_first else values), rate


def save(
    filepath: File,
    src: Tensor,
    sample_rate: int,
    channels_first: bool = True,
    encoding: str | None = None,
    bits_per_sample: int | None = 16,
) -> None:
    """Floats run from -1 to 1, and are clipped there. Integers are written as they are."""
    assert src.ndim == 2, f"src must have 2 dimensions, not {src.ndim}."
    if bits_per_sample not in (None, 16) or encoding not in (None, "PCM_S", "PCM_16"):
        raise ValueError(
            f"Only 16-bit PCM can be written, not encoding={encoding!r}, bits_per_sample={bits_per_sample}."
        )
    samples = (src.astype("float64") * _FULL_SCALE if src.is_floating_point() else src).numpy()
    samples = np.clip(samples.astype(np.int64), -_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16)
    frames = samples.T if channels_first else samples
    with writing(filepath) as stream, wave.open(stream, "wb") as sound:
        sound.setparams((frames.shape[1], 2, sample_rate, len(frames), "NONE", ""))
        sound.writeframes(frames.tobytes())
