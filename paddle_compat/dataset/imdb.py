"""Film reviews: a list of word ids, and 0 for praise or 1 for blame."""

import re
import string
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..reader import Reader
from ._archives import located, members, vocabulary

__all__ = ["build_dict", "test", "train", "word_dict"]

URL = "https://dataset.bj.bcebos.com/imdb%2FaclImdb_v1.tar.gz"
EVERY_REVIEW = r"aclImdb/(train|test)/(pos|neg)/.*\.txt$"


def tokenize(pattern: str | re.Pattern[str]) -> Iterator[list[bytes]]:
    for text in members(located(URL, "imdb"), pattern):
        yield text.translate(None, string.punctuation.encode()).lower().split()


def build_dict(pattern: str | re.Pattern[str], cutoff: int) -> dict[Any, int]:
    return vocabulary(Counter(word for words in tokenize(pattern) for word in words), cutoff)


def word_dict() -> dict[Any, int]:
    return build_dict(EVERY_REVIEW, 150)


def _reader(part: str, ids: dict[Any, int]) -> Reader:
    samples = [
        ([ids.get(word, ids["<unk>"]) for word in words], label)
        for label, mood in enumerate(("pos", "neg"))
        for words in tokenize(rf"aclImdb/{part}/{mood}/.*\.txt$")
    ]
    return lambda: iter(samples)


def train(word_idx: dict[Any, int]) -> Reader:
    return _reader("train", word_idx)


def test(word_idx: dict[Any, int]) -> Reader:
    return _reader("test", word_idx)
