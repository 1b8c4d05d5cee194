"""Published sets of labelled sounds."""

import csv
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._core.tensor import Tensor
from ..io import Dataset
from ..utils import download
from . import backends
from .features import MFCC, LogMelSpectrogram, MelSpectrogram, Spectrogram

__all__ = ["ESC50", "TESS"]

#: Each makes a layer from the sample rate and the data set's other arguments.
_FEATURES: dict[str, Callable[..., Any] | None] = {
    "raw": None,
    "melspectrogram": MelSpectrogram,
    "mfcc": MFCC,
    "logmelspectrogram": LogMelSpectrogram,
    "spectrogram": lambda rate, **options: Spectrogram(**options),
}


class AudioClassificationDataset(Dataset):
    """Pairs of a sound's features and its label."""

    def __init__(
        self,
        files: list[str],
        labels: list[int],
        feat_type: str = "raw",
        sample_rate: int | None = None,
        **kwargs: Any,
    ) -> None:
        if feat_type not in _FEATURES:
            raise RuntimeError(f"feat_type must be one of {', '.join(_FEATURES)}, not {feat_type!r}.")
        self.files, self.labels, self.feat_type = files, labels, feat_type
        self.sample_rate, self.feat_config = sample_rate, kwargs
        self._layers: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, idx: int) -> tuple[Tensor, int]:
        sound, rate = backends.load(self.files[idx])
        self.sample_rate = rate
        if make := _FEATURES[self.feat_type]:
            if rate not in self._layers:
                self._layers[rate] = make(rate, **self.feat_config)
            sound = self._layers[rate](sound)
        return sound.squeeze(0), self.labels[idx]


def _unpacked(archive: Mapping[str, str], folder: str) -> str:
    path = os.path.join(download.DATA_HOME, folder)
    if not os.path.isdir(path):
        download.get_path_from_url(archive["url"], download.DATA_HOME, archive["md5"])
    return path


def _chosen(sounds: Iterable[tuple[str, int, int]], mode: str, split: int) -> tuple[list[str], list[int]]:
    """The files and labels of fold `split`, or for training those of all the others."""
    kept = [(file, label) for file, label, fold in sounds if (fold != split) == (mode == "train")]
    return [file for file, _ in kept], [label for _, label in kept]


class ESC50(AudioClassificationDataset):
    """2,000 environmental sounds in 50 classes and 5 folds, by Karol Piczak."""

    archive: Mapping[str, str] = {
        "url": "https://paddleaudio.bj.bcebos.com/datasets/ESC-50-master.zip",
        "md5": "7771e4b9d86d0945acce719c7a59305a",
    }
    label_list = (
        "Dog|Rooster|Pig|Cow|Frog|Cat|Hen|Insects (flying)|Sheep|Crow|Rain|Sea waves|Crackling fire|Crickets|"
        "Chirping birds|Water drops|Wind|Pouring water|Toilet flush|Thunderstorm|Crying baby|Sneezing|Clappin"
        "g|Breathing|Coughing|Footsteps|Laughing|Brushing teeth|Snoring|Drinking, sipping|Door knock|Mouse cl"
        "ick|Keyboard typing|Door, wood creaks|Can opening|Washing machine|Vacuum cleaner|Clock alarm|Clock t"
        "ick|Glass breaking|Helicopter|Chainsaw|Siren|Car horn|Engine|Train|Church bells|Airplane|Fireworks|H"
        "and saw"
    ).split("|")
    meta = os.path.join("ESC-50-master", "meta", "esc50.csv")
    audio_path = os.path.join("ESC-50-master", "audio")

    def __init__(
        self,
        mode: str = "train",
        split: int = 1,
        feat_type: str = "raw",
        archive: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        assert split in range(1, 6), f"split must be from 1 to 5, not {split}."
        folder = _unpacked(archive or self.archive, self.audio_path)
        with open(os.path.join(download.DATA_HOME, self.meta), encoding="utf-8-sig", newline="") as table:
            rows = list(csv.DictReader(table))
        sounds = (
            (os.path.join(folder, row["filename"]), int(row["target"]), int(row["fold"])) for row in rows
        )
        super().__init__(*_chosen(sounds, mode, split), feat_type, **kwargs)


class TESS(AudioClassificationDataset):
    """The Toronto emotional speech set: 2,800 spoken words in 7 emotions. Folds take the files in turn."""

    archive: Mapping[str, str] = {
        "url": "https://bj.bcebos.com/paddleaudio/datasets/TESS_Toronto_emotional_speech_set.zip",
        "md5": "1465311b24d1de704c4c63e4ccc470c7",
    }
    label_list = "angry disgust fear happy neutral ps sad".split()
    audio_path = "TESS_Toronto_emotional_speech_set"

    def __init__(
        self,
        mode: str = "train",
        n_folds: int = 5,
        split: int = 1,
        feat_type: str = "raw",
        archive: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        assert isinstance(n_folds, int) and split in range(1, n_folds + 1), (
            f"split must be from 1 to n_folds ({n_folds}), not {split}."
        )
        walk = os.walk(_unpacked(archive or self.archive, self.audio_path))
        files = [
            os.path.join(folder, name) for folder, _, names in walk for name in names if name.endswith(".wav")
        ]
        sounds = (
            (file, self.label_list.index(file.removesuffix(".wav").rpartition("_")[2]), i % n_folds + 1)
            for i, file in enumerate(files)
        )
        super().__init__(*_chosen(sounds, mode, split), feat_type, **kwargs)
