"""Oxford's 102 flowers: by default a flat 3 x 224 x 224 image less its mean colour, and a label from 0."""

import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..reader import Reader
from ..utils import try_import
from ..vision.datasets import Flowers
from ._archives import located
from .image import load_image_bytes, simple_transform

__all__ = ["test", "train", "valid"]


def default_mapper(is_train: bool, sample: tuple[bytes, int]) -> tuple[Any, int]:
    image = simple_transform(load_image_bytes(sample[0]), 256, 224, is_train, mean=[103.94, 116.78, 123.68])
    return image.ravel(), sample[1]


train_mapper, test_mapper = partial(default_mapper, True), partial(default_mapper, False)


def _part(name: str, default: Callable[[Any], Any]) -> Callable[..., Reader]:
    def reader(
        mapper: Callable[[Any], Any] = default,
        buffered_size: int = 1024,
        use_xmap: bool = True,
        cycle: bool = False,
    ) -> Reader:
        """`mapper` gets a JPEG file's bytes with its label."""
        files = ("102flowers.tgz", "imagelabels.mat", "setid.mat")
        images, *tables = (located(Flowers.URL_PREFIX + file, Flowers.NAME) for file in files)
        labels, parts = map(try_import("scipy.io").loadmat, tables)
        numbers = parts[Flowers._parts[name]][0]
        wanted = {f"jpg/image_{n:05d}.jpg": int(labels["labels"][0][n - 1]) - 1 for n in numbers}

        def samples() -> Iterator[Any]:
            with tarfile.open(images) as archive:
                for member in archive:
                    if member.name in wanted and (file := archive.extractfile(member)):
                        yield mapper((file.read(), wanted[member.name]))

        return samples

    return reader


train, test, valid = _part("train", train_mapper), _part("test", test_mapper), _part("valid", test_mapper)
