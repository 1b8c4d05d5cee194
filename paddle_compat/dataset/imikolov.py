"""The Penn Treebank, as n-grams of word ids or as pairs of a sentence and the same one a step on."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from .._core.checks import check_choice
from ..reader import Reader
from ._archives import lines, located, vocabulary

__all__ = ["build_dict", "test", "train"]

URL = "https://dataset.bj.bcebos.com/imikolov%2Fsimple-examples.tgz"


class DataType:
    NGRAM, SEQ = 1, 2


def _sentences(part: str) -> Iterator[list[Any]]:
    found = lines(located(URL, "imikolov"), rf"\./simple-examples/data/ptb\.{part}\.txt$")
    return (["<s>", *line.split(), "<e>"] for line in found)


def build_dict(min_word_freq: int = 50) -> dict[Any, int]:
    return vocabulary(Counter(word for words in _sentences("(train|valid)") for word in words), min_word_freq)


def read_part(part: str, word_idx: dict[Any, int], n: int, data_type: int) -> Reader:
    check_choice(data_type, "data_type", (DataType.NGRAM, DataType.SEQ))
    assert n > 0 or data_type == DataType.SEQ, f"An n-gram's length must be positive, not {n}."

    def samples() -> Iterator[Any]:
        for words in _sentences(part):
            ids = [word_idx.get(word, word_idx["<unk>"]) for word in words]
            if data_type == DataType.NGRAM:
                yield from zip(*(ids[i:] for i in range(n)))
            elif n <= 0 or len(ids) - 1 <= n:
                yield ids[:-1], ids[1:]

    return samples


def train(word_idx: dict[Any, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    return read_part("train", word_idx, n, data_type)


def test(word_idx: dict[Any, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    return read_part("valid", word_idx, n, data_type)
