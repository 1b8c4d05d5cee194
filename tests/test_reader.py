import pytest

import paddle_compat as paddle
from paddle_compat import reader


def five():
    return range(5)


@pytest.mark.parametrize(
    ("decorated", "want"),
    [
        (paddle.batch(five, 2), [[0, 1], [2, 3], [4]]),
        (paddle.batch(five, 2, drop_last=True), [[0, 1], [2, 3]]),
        (reader.buffered(five, 2), [0, 1, 2, 3, 4]),
        (reader.firstn(reader.chain(five, reader.cache(five)), 6), [0, 1, 2, 3, 4, 0]),
        (reader.map_readers(pow, five, five), [1, 1, 4, 27, 256]),
        (reader.xmap_readers(str, five, 2, 2, True), list("01234")),
        (reader.compose(five, lambda: [(7, 8)], check_alignment=False), [(0, 7, 8)]),
        (reader.multiprocess_reader([lambda: "ab", lambda: "c"]), list("acb")),
    ],
)
def test_decorators(decorated, want):
    assert list(decorated()) == want


def test_shuffle_stays_within_its_buffer():
    samples = list(reader.shuffle(lambda: range(100), 50)())
    assert sorted(samples[:50]) == list(range(50)) != samples[:50]


def test_composed_readers_must_align():
    with pytest.raises(reader.ComposeNotAligned):
        list(reader.compose(five, lambda: [1])())


def test_multiprocess_reader_is_refused_without_fork(monkeypatch):
    monkeypatch.delattr("os.fork")
    with pytest.raises(NotImplementedError, match="needs fork"):
        reader.multiprocess_reader([lambda: "ab"])
