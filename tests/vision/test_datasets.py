import gzip
import io
import pickle
import struct
import tarfile

import numpy as np
import pytest
import scipy.io
from PIL import Image

from paddle_compat.utils import download
from paddle_compat.vision import datasets


def write_tar(path, files):
    with tarfile.open(path, "w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return str(path)


def picture(level, mode="RGB"):
    buffer = io.BytesIO()
    Image.new("L", (3, 2), level).convert(mode).save(buffer, "png")
    return buffer.getvalue()


def test_mnist_comes_from_the_cache_or_says_where_it_belongs(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "DATA_HOME", str(tmp_path))
    with pytest.raises(RuntimeError, match="mnist/t10k-images-idx3-ubyte.gz"):
        datasets.MNIST(mode="test")
    (folder := tmp_path / "mnist").mkdir()
    images = struct.pack(">4I", 0x803, 2, 28, 28) + bytes([1] * 784 + [9] * 784)
    (folder / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
    (folder / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(struct.pack(">2I2B", 0x801, 2, 4, 7)))
    image, label = datasets.MNIST(mode="test")[1]
    assert (image.mode, image.getpixel((0, 0)), label.tolist()) == ("L", 9, [7])
    assert datasets.MNIST(mode="test", backend="cv2")[0][0].dtype == "float32"


def test_cifar(tmp_path):
    batch = {b"data": np.repeat(np.uint8([[1, 2, 3]]), 1024, 1), b"labels": [6]}
    path = write_tar(
        tmp_path / "cifar.tar", {"cifar/data_batch_1": pickle.dumps(batch, 2), "cifar/test_batch": b""}
    )
    ((image, label),) = datasets.Cifar10(path)
    assert (image.getpixel((5, 5)), label) == ((1, 2, 3), 6)


def test_flowers(tmp_path):
    path = write_tar(tmp_path / "flowers.tgz", {"jpg/image_00002.jpg": picture(8)})
    scipy.io.savemat(lists := tmp_path / "lists.mat", {"labels": [[5, 9]], "tstid": [[2]]})
    image, label = datasets.Flowers(path, lists, lists, backend="cv2")[0]
    assert (image.shape, image.max(), label.tolist()) == ((2, 3, 3), 8, [9])


def test_voc(tmp_path):
    files = {
        "ImageSets/Segmentation/val.txt": b"a\n",
        "JPEGImages/a.jpg": picture(8),
        "SegmentationClass/a.png": picture(2, "L"),
    }
    path = write_tar(
        tmp_path / "voc.tar", {f"VOCdevkit/VOC2012/{name}": data for name, data in files.items()}
    )
    image, mask = datasets.VOC2012(path, "valid", backend="cv2")[0]
    assert (image.max(), mask.tolist()) == (8, [[2] * 3] * 2)


def test_folders(tmp_path):
    for name in ("dog/1.PNG", "cat/2.png", "cat/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(picture(1))
    labelled = datasets.DatasetFolder(tmp_path, transform=np.shape)
    assert (labelled.classes, list(labelled)) == (["cat", "dog"], [((2, 3, 3), 0), ((2, 3, 3), 1)])
    assert len(datasets.ImageFolder(tmp_path, is_valid_file=lambda path: path.endswith("txt"))) == 2
