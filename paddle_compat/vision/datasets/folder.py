"""Datasets of the image files under a folder."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image

from ..._core.dtype import get_default_dtype
from ...io import Dataset
from ...utils import try_import
from ..image import get_image_backend

__all__ = ["DatasetFolder", "ImageFolder"]

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def default_loader(path: str) -> Any:
    """The image in RGB, as an array if the backend is "cv2"."""
    if get_image_backend() == "cv2":
        cv2 = try_import("cv2")
        return cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)
    with Image.open(path) as image:
        return image.convert("RGB")


class _Folder(Dataset):
    def __init__(
        self,
        root: str,
        loader: Callable[[str], Any] | None = None,
        extensions: Sequence[str] | None = None,
        transform: Callable[[Any], Any] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        self.root, self.loader, self.transform = root, loader or default_loader, transform
        self.extensions, self.dtype = extensions or IMG_EXTENSIONS, get_default_dtype()
        endings = tuple(ending.lower() for ending in self.extensions)

        def files_under(top: str) -> list[str]:
            walk = sorted(os.walk(top, followlinks=True))
            paths = (os.path.join(folder, name) for folder, _, names in walk for name in sorted(names))
            return [path for path in paths if path.lower().endswith(endings)]

        self.samples = self._find_samples(os.path.expanduser(root), files_under)
        if not self.samples:
            raise RuntimeError(
                f"{type(self).__name__} found no files in {root} that end in {', '.join(endings)}."
            )

    def _find_samples(self, root: str, files_under: Callable[[str], list[str]]) -> list[Any]:
        return files_under(root)

    def _load(self, path: str) -> Any:
        sample = self.loader(path)
        return sample if self.transform is None else self.transform(sample)

    def __len__(self) -> int:
        return len(self.samples)


class ImageFolder(_Folder):
    """Each sample is a list of one image."""

    def __getitem__(self, index: int) -> list[Any]:
        return [self._load(self.samples[index])]


class DatasetFolder(_Folder):
    """Each subfolder is a class. A sample is an image and its class's number."""

    def _find_samples(self, root: str, files_under: Callable[[str], list[str]]) -> list[Any]:
        self.classes = sorted(entry.name for entry in os.scandir(root) if entry.is_dir())
        self.class_to_idx = {name: i for i, name in enumerate(self.classes)}
        samples = [
            (path, i) for i, name in enumerate(self.classes) for path in files_under(os.path.join(root, name))
        ]
        self.targets = [target for _, target in samples]
        return samples

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, target = self.samples[index]
        return self._load(path), target
