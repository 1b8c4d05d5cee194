"""Translation: the source's word ids, the target's after a start mark, and the target's before an end mark."""

import itertools
from collections.abc import Iterator
from typing import Any

from ..reader import Reader
from ._archives import lines, located

__all__ = ["gen", "get_dict", "test", "train"]

URL_TRAIN = "http://paddlemodels.bj.bcebos.com/wmt/wmt14.tgz"
START, END, UNK, UNK_IDX = "<s>", "<e>", "<unk>", 2
_LONGEST = 80


def _lines(ending: str) -> Iterator[str]:
    return (line.decode().strip() for line in lines(located(URL_TRAIN, "wmt14"), f".*{ending}$"))


def get_dict(dict_size: int, reverse: bool = True) -> tuple[dict[Any, Any], ...]:
    """The two languages' words by id, or without `reverse` their ids by word."""
    sides = (enumerate(itertools.islice(_lines(rf"{side}\.dict"), dict_size)) for side in ("src", "trg"))
    return tuple(dict(words) if reverse else {word: i for i, word in words} for words in sides)


def _reader(part: str, dict_size: int) -> Reader:
    source_ids, target_ids = get_dict(dict_size, reverse=False)

    def samples() -> Iterator[Any]:
        for line in _lines(f"{part}/{part}"):
            if len(pair := line.split("\t")) == 2:
                source = [source_ids.get(word, UNK_IDX) for word in (START, *pair[0].split(), END)]
                target = [target_ids.get(word, UNK_IDX) for word in pair[1].split()]
                if max(len(source), len(target)) <= _LONGEST:
                    yield source, [target_ids[START], *target], [*target, target_ids[END]]

    return samples


def train(dict_size: int) -> Reader:
    return _reader("train", dict_size)


def test(dict_size: int) -> Reader:
    return _reader("test", dict_size)


def gen(dict_size: int) -> Reader:
    return _reader("gen", dict_size)
