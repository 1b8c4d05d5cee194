"""Semantic roles. A sample has a list the length of its sentence for each of: the word, the five words around
the predicate, the predicate, whether the word is one of those five, and its role."""

import gzip
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from ..reader import Reader
from ._archives import located, members

__all__ = ["get_dict", "get_embedding", "test"]

_HOME = "http://paddlemodels.bj.bcebos.com/conll05st"
DATA_URL, EMB_URL = f"{_HOME}/conll05st-tests.tar.gz", f"{_HOME}%2Femb"
WORDDICT_URL, VERBDICT_URL, TRGDICT_URL = (f"{_HOME}%2F{kind}Dict.txt" for kind in ("word", "verb", "target"))
UNK_IDX = 0


def _entries(url: str) -> list[str]:
    return [line.strip() for line in Path(located(url, "conll05st")).read_text("utf-8-sig").splitlines()]


def get_dict() -> tuple[dict[str, int], ...]:
    """The ids of the words, of the predicates and of the labels."""
    roles = sorted({label[2:] for label in _entries(TRGDICT_URL) if label.startswith(("B-", "I-"))})
    labels = [*(f"{part}-{role}" for role in roles for part in "BI"), "O"]
    lists = _entries(WORDDICT_URL), _entries(VERBDICT_URL), labels
    return tuple({entry: i for i, entry in enumerate(entries)} for entries in lists)


def get_embedding() -> str:
    """The path of the trained word vectors."""
    return located(EMB_URL, "conll05st")


def _column(path: str, kind: str) -> list[str]:
    (packed,) = members(path, rf"conll05st-release/test\.wsj/{kind}/test\.wsj\.{kind}\.gz$")
    return gzip.decompress(packed).decode().splitlines()


def _labels(brackets: tuple[str, ...]) -> Iterator[str]:
    """`(A0*`, `*)` and `*` become `B-A0`, `I-A0` and `O`."""
    role = None
    for mark in brackets:
        if mark.startswith("("):
            role = mark[1:].partition("*")[0]
            yield f"B-{role}"
        else:
            yield f"I-{role}" if role else "O"
        role = None if mark.endswith(")") else role


def _propositions(path: str) -> Iterator[tuple[list[str], str, list[str]]]:
    rows = zip(_column(path, "words"), map(str.split, _column(path, "props")))
    for is_sentence, group in groupby(rows, lambda row: bool(row[1])):
        if is_sentence:
            words, marks = zip(*group)
            verbs, *columns = zip(*marks)
            for verb, column in zip((verb for verb in verbs if verb != "-"), columns):
                yield [word.strip() for word in words], verb, list(_labels(column))


def test() -> Reader:
    """The only part that is free to use."""
    (word_ids, verb_ids, label_ids), path = get_dict(), located(DATA_URL, "conll05st")

    def samples() -> Iterator[Any]:
        for words, verb, labels in _propositions(path):
            at, length = labels.index("B-V"), len(words)
            around = ["bos", "bos", *words, "eos", "eos"][at : at + 5]
            yield (
                [word_ids.get(word, UNK_IDX) for word in words],
                *([word_ids.get(word, UNK_IDX)] * length for word in around),
                [verb_ids.get(verb)] * length,
                [int(abs(i - at) <= 2) for i in range(length)],
                [label_ids.get(label) for label in labels],
            )

    return samples
