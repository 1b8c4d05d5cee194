"""The well-known datasets, from the files that are named, or else from Paddle's cache."""

import gzip
import io
import os
import struct
import tarfile
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from PIL import Image

from ..._core.checks import check_choice
from ..._core.dtype import get_default_dtype
from ..._formats.files import FormatError, Source
from ..._formats.pickles import read_pickle
from ...io import Dataset
from ...io.datasets import require
from ...utils import archives, try_import
from ...utils import download as cache
from ..image import get_image_backend

__all__ = ["MNIST", "VOC2012", "Cifar10", "Cifar100", "FashionMNIST", "Flowers"]

Transform = Callable[[Any], Any] | None


class _Published(Dataset):
    #: The dataset's folder in the cache, and where its files come from.
    NAME: str
    URL_PREFIX: str

    def _set_options(
        self, mode: str, modes: Collection[str], transform: Transform, download: bool, backend: str | None
    ) -> None:
        require(mode.lower() in modes, f"mode must be one of {', '.join(modes)}, not {mode!r}.")
        self.mode, self.transform, self._may_use_cache = mode.lower(), transform, download
        self.backend, self.dtype = backend or get_image_backend(), get_default_dtype()
        check_choice(self.backend, "backend", ("pil", "cv2"))

    def _file(self, given: str | None, name: str) -> str:
        require(given or self._may_use_cache, f"With download=False, give the path of {name}.")
        return given or cache.cached_file(self.URL_PREFIX + name, os.path.join(cache.DATA_HOME, self.NAME))

    def _image(self, image: Any) -> Any:
        """A PIL image or an array of pixels, in the backend's form and transformed."""
        if self.backend == "cv2":
            image = np.array(image)
        elif isinstance(image, np.ndarray):
            image = Image.fromarray(image.astype("uint8"))
        image = image if self.transform is None else self.transform(image)
        return image.astype(self.dtype) if self.backend == "cv2" else image


def _read_idx(path: str, rank: int) -> np.ndarray:
    """One row for each item of a gzipped IDX file of bytes."""
    try:
        with gzip.open(path) as file:
            data = file.read()
        magic, count = struct.unpack_from(">II", data)
        if magic != 0x800 + rank:
            raise ValueError(f"its magic number is {magic:#x}")
        return np.frombuffer(data, "uint8", offset=4 + 4 * rank).reshape(count, -1)
    except (gzip.BadGzipFile, EOFError, struct.error, ValueError) as error:
        raise FormatError(
            f"{path} is not a gzipped file of {'images' if rank > 1 else 'labels'}: {error}."
        ) from error


class MNIST(_Published):
    NAME, URL_PREFIX = "mnist", "https://dataset.bj.bcebos.com/mnist/"

    def __init__(
        self,
        image_path: str | None = None,
        label_path: str | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        self._set_options(mode, ("train", "test"), transform, download, backend)
        part = "train" if self.mode == "train" else "t10k"
        self.image_path = self._file(image_path, f"{part}-images-idx3-ubyte.gz")
        self.label_path = self._file(label_path, f"{part}-labels-idx1-ubyte.gz")
        self.images = list(_read_idx(self.image_path, 3).astype("float32"))
        self.labels = list(_read_idx(self.label_path, 1).astype("int64"))

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        return self._image(np.reshape(self.images[idx], (28, 28))), self.labels[idx].copy()

    def __len__(self) -> int:
        return len(self.labels)


class FashionMNIST(MNIST):
    NAME, URL_PREFIX = "fashion-mnist", "https://dataset.bj.bcebos.com/fashion_mnist/"


class Cifar10(_Published):
    NAME, URL_PREFIX = "cifar", "https://dataset.bj.bcebos.com/cifar/"
    _archive, _labels = "cifar-10-python.tar.gz", "labels"
    _parts = {"train": "data_batch", "test": "test_batch"}

    def __init__(
        self,
        data_file: str | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        self._set_options(mode, self._parts, transform, download, backend)
        self.data_file = self._file(data_file, self._archive)
        self.data: list[tuple[np.ndarray, int]] = []
        with tarfile.open(self.data_file) as archive:
            for name in sorted(archive.getnames()):
                if os.path.basename(name).startswith(self._parts[self.mode]) and (
                    file := archive.extractfile(name)
                ):
                    content = read_pickle(Source(io.BytesIO(file.read()), f"{name} in {self.data_file}"))
                    fields = {
                        key.decode() if isinstance(key, bytes) else key: x for key, x in content.items()
                    }
                    self.data += zip(fields["data"], fields[self._labels])

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        pixels, label = self.data[idx]
        return self._image(np.reshape(pixels, (3, 32, 32)).transpose(1, 2, 0)), np.array(label, "int64")

    def __len__(self) -> int:
        return len(self.data)


class Cifar100(Cifar10):
    _archive, _labels = "cifar-100-python.tar.gz", "fine_labels"
    _parts = {"train": "train", "test": "test"}


class Flowers(_Published):
    NAME, URL_PREFIX = "flowers", "http://paddlemodels.bj.bcebos.com/flowers/"
    #: Paddle trains on the authors' test set, which is the largest.
    _parts = {"train": "tstid", "test": "trnid", "valid": "valid"}

    def __init__(
        self,
        data_file: str | None = None,
        label_file: str | None = None,
        setid_file: str | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        self._set_options(mode, self._parts, transform, download, backend)
        read = try_import("scipy.io").loadmat
        self.labels = read(self._file(label_file, "imagelabels.mat"))["labels"][0]
        self.indexes = read(self._file(setid_file, "setid.mat"))[self._parts[self.mode]][0]
        data_file = self._file(data_file, "102flowers.tgz")
        self.data_path = os.path.splitext(data_file)[0]
        if not all(os.path.isfile(self._path(number)) for number in self.indexes):
            archives.unpack(data_file, self.data_path)

    def _path(self, number: int) -> str:
        return os.path.join(self.data_path, "jpg", f"image_{number:05d}.jpg")

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        number = self.indexes[idx]
        return self._image(Image.open(self._path(number))), np.array([self.labels[number - 1]], "int64")

    def __len__(self) -> int:
        return len(self.indexes)


class VOC2012(_Published):
    """Images with their segmentation masks."""

    NAME, URL_PREFIX = "voc2012", "https://dataset.bj.bcebos.com/voc/"
    _parts = {"train": "trainval", "test": "train", "valid": "val"}

    def __init__(
        self,
        data_file: str | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        self._set_options(mode, self._parts, transform, download, backend)
        self.data_file = self._file(data_file, "VOCtrainval_11-May-2012.tar")
        with tarfile.open(self.data_file) as archive:
            self._members = {member.name.removeprefix("VOCdevkit/VOC2012/"): member for member in archive}
        names = self._read(f"ImageSets/Segmentation/{self._parts[self.mode]}.txt").read().decode().split()
        self.data = [f"JPEGImages/{name}.jpg" for name in names]
        self.labels = [f"SegmentationClass/{name}.png" for name in names]

    def _read(self, name: str) -> io.BytesIO:
        """The archive is opened each time, since a loader's workers would share one file's position."""
        with tarfile.open(self.data_file) as archive:
            file: Any = archive.extractfile(self._members[name])
            return io.BytesIO(file.read())

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        mask = Image.open(self._read(self.labels[idx]))
        image = self._image(Image.open(self._read(self.data[idx])))
        return image, np.array(mask, self.dtype) if self.backend == "cv2" else mask

    def __len__(self) -> int:
        return len(self.data)
