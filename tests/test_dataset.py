import gzip
import io
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from scipy.io import savemat

from paddle_compat import dataset, text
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
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode() if isinstance(content, str) else content))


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


def test_conll05_gives_each_predicate_its_context(cached):
    part = "conll05st-release/test.wsj/{0}/test.wsj.{0}.gz".format
    columns = {"words": b"he\nhe\nran\nfar\n\n", "props": b"- (A*\n- *)\nrun (V*)\n- *\n\n"}
    pack(cached("conll05st/conll05st-tests.tar.gz"), {part(k): gzip.compress(v) for k, v in columns.items()})
    for kind, entries in {"word": "unk bos eos he ran", "verb": "x run", "target": "B-A B-V O"}.items():
        cached(f"conll05st/conll05st%2F{kind}Dict.txt").write_text(entries.replace(" ", "\r\n"))
    [(words, *around, verb, mark, roles)] = dataset.conll05.test()()
    assert (words, verb, mark, roles) == ([3, 3, 4, 0], [1] * 4, [1] * 4, [0, 1, 2, 4])
    assert around == [[i] * 4 for i in (3, 3, 4, 0, 2)]
    assert text.Conll05st()[0][8].tolist() == roles


def test_flowers_come_with_labels_from_zero(cached):
    pack(cached("flowers/102flowers.tgz"), {"jpg/image_00001.jpg": "one", "jpg/image_00002.jpg": "two"})
    savemat(cached("flowers/imagelabels.mat"), {"labels": [[5, 9]]})
    savemat(cached("flowers/setid.mat"), {"tstid": [[2]]})
    assert list(dataset.flowers.train(mapper=tuple)()) == [(b"two", 8)]


def test_an_image_is_resized_cropped_and_centred():
    image = np.broadcast_to(np.uint8([10, 20, 30]), (8, 12, 3)).copy()
    out = dataset.image.simple_transform(image, 4, 2, is_train=True, mean=[1, 2, 3])
    assert out.shape == (3, 2, 2) and out[:, 1, 1].tolist() == [9, 18, 27]


def test_text_datasets_read_a_named_file(tmp_path):
    np.savetxt(tmp_path / "h", np.arange(5.0)[:, None].repeat(14, 1))
    [(features, price)] = text.UCIHousing(tmp_path / "h", "test", download=False)
    assert (features.tolist(), price.tolist(), price.dtype) == ([0.5] * 13, [4], "float32")
    pack(tmp_path / "i", {"aclImdb/train/neg/0.txt": "So bad, so"})
    assert [x.tolist() for x in text.Imdb(tmp_path / "i", cutoff=1)[0]] == [[0, 1, 0], [1]]
    pack(tmp_path / "w", {"wmt16/train": "a b b\tc\n"})
    pairs = text.WMT16(tmp_path / "w", "train", 4, 4)
    assert pairs[0][0].tolist() == [0, 2, 3, 3, 1] and pairs.get_dict("de", reverse=True)[3] == "c"
    with pytest.raises(AssertionError, match="download=False"):
        text.Movielens(download=False)
