import gzip
import io
import struct
import tarfile
import zipfile

import numpy as np
import pytest

from paddle_compat import dataset
from paddle_compat.utils import download


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """`cached("mnist/x.gz")` is where that file belongs."""
    monkeypatch.setattr(download, "DATA_HOME", str(tmp_path))

    def path(name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return tmp_path / name

    return path


def pack(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


def test_an_absent_file_says_where_it_belongs(cached):
    with pytest.raises(FileNotFoundError, match=f"save it as {cached('uci_housing/housing.data')}"):
        dataset.uci_housing.train()


def test_housing_features_are_scaled(cached):
    np.savetxt(cached("uci_housing/housing.data"), np.arange(5.0)[:, None].repeat(14, 1))
    [(features, price)] = dataset.uci_housing.test()()
    assert (features.tolist(), price.tolist()) == ([0.5] * 13, [4])


def test_mnist_pixels_span_minus_one_to_one(cached):
    cached("mnist/t10k-images-idx3-ubyte.gz").write_bytes(
        gzip.compress(struct.pack(">4I", 2051, 1, 28, 28) + b"\0\xff" * 392)
    )
    cached("mnist/t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(struct.pack(">2IB", 2049, 1, 7)))
    [(pixels, label)] = dataset.mnist.test()()
    assert (pixels.tolist(), pixels.dtype, label) == ([-1, 1] * 392, "float32", 7)


def test_imdb_numbers_words_by_frequency(cached):
    pack(
        cached("imdb/imdb%2FaclImdb_v1.tar.gz"),
        {"aclImdb/train/neg/0.txt": "So bad, so", "aclImdb/train/pos/0.txt": "So good!"},
    )
    words = dataset.imdb.build_dict(".*", 1)
    assert words == {b"so": 0, "<unk>": 1}
    assert list(dataset.imdb.train(words)()) == [([0, 1], 0), ([0, 1, 0], 1)]


def test_imikolov_gives_ngrams_and_sequences(cached):
    pack(cached("imikolov/imikolov%2Fsimple-examples.tgz"), {"./simple-examples/data/ptb.train.txt": "a a\n"})
    words = dataset.imikolov.build_dict(0)
    assert list(dataset.imikolov.train(words, 3)()) == [(2, 0, 0), (0, 0, 1)]
    assert list(dataset.imikolov.train(words, 0, dataset.imikolov.DataType.SEQ)()) == [([2, 0, 0], [0, 0, 1])]


def test_wmt14_marks_starts_and_ends(cached):
    marks = "<s>\n<e>\n<unk>\n"
    pack(
        cached("wmt14/wmt14.tgz"),
        {"w/src.dict": marks + "a\nb\n", "w/trg.dict": marks + "c\n", "w/train/train": "a b\tc\n"},
    )
    assert list(dataset.wmt14.train(4)()) == [([0, 3, 2, 1], [0, 3], [3, 1])]


def test_movielens_joins_its_tables(cached):
    with zipfile.ZipFile(cached("movielens/movielens%2Fml-1m.zip"), "w") as archive:
        archive.writestr("ml-1m/movies.dat", "9::Toy Story (1995)::Comedy\n")
        archive.writestr("ml-1m/users.dat", "4::F::25::10::48067\n")
        archive.writestr("ml-1m/ratings.dat", "4::9::4::0\n")
    assert list(dataset.movielens.train()()) == [[4, 1, 2, 10, 9, [0], [1, 0], [3.0]]]


def test_wmt16_builds_its_dictionaries(cached):
    pack(cached("wmt16/wmt16.tar.gz"), {"wmt16/train": "a b b\tc\n"})
    assert list(dataset.wmt16.train(4, 4, "de")()) == [([0, 3, 1], [0, 2, 3, 3], [2, 3, 3, 1])]
