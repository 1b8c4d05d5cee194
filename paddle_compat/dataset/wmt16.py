"""English and German: the source's word ids, the target's after a start mark, and the target's before an end mark."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from .._core.checks import check_choice
from ..reader import Reader
from ._archives import lines, located

__all__ = ["get_dict", "test", "train", "validation"]

DATA_URL = "http://paddlemodels.bj.bcebos.com/wmt/wmt16.tar.gz"
START_MARK, END_MARK, UNK_MARK = "<s>", "<e>", "<unk>"
TOTAL_EN_WORDS, TOTAL_DE_WORDS = 11250, 19220
_LANGUAGES = ("en", "de")
_START, _END, _UNKNOWN = range(3)


def _pairs(part: str) -> Iterator[dict[str, list[str]]]:
    for line in lines(located(DATA_URL, "wmt16"), f"wmt16/{part}$"):
        if len(pair := line.decode().strip().split("\t")) == 2:
            yield dict(zip(_LANGUAGES, map(str.split, pair)))


def get_dict(lang: str, dict_size: int, reverse: bool = False) -> dict[Any, Any]:
    """The ids of the three marks and the commonest words, or with `reverse` the words by id."""
    check_choice(lang, "lang", _LANGUAGES)
    counts = Counter(word for pair in _pairs("train") for word in pair[lang])
    size = min(dict_size, TOTAL_EN_WORDS if lang == "en" else TOTAL_DE_WORDS)
    words = [START_MARK, END_MARK, UNK_MARK, *(word for word, _ in counts.most_common(size - 3))]
    return dict(enumerate(words)) if reverse else {word: i for i, word in enumerate(words)}


def _part(name: str) -> Callable[..., Reader]:
    def reader(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> Reader:
        trg_lang = "de" if src_lang == "en" else "en"
        ids = {src_lang: get_dict(src_lang, src_dict_size), trg_lang: get_dict(trg_lang, trg_dict_size)}

        def samples() -> Iterator[Any]:
            for pair in _pairs(name):
                source, target = ([ids[lang].get(word, _UNKNOWN) for word in pair[lang]] for lang in ids)
                yield [_START, *source, _END], [_START, *target], [*target, _END]

        return samples

    return reader


train, test, validation = _part("train"), _part("test"), _part("val")
