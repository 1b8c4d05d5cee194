"""Finding the data sets' archives, and reading text out of them."""

import os
import re
import tarfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ..utils.download import download

_given: ContextVar[Mapping[str, str]] = ContextVar("given")


def located(url: str, folder: str) -> str:
    """The file that stands for `url`: the one that `local_copies` names, or else the cache's."""
    return _given.get({}).get(url) or download(url, folder, None)


@contextmanager
def local_copies(paths: Mapping[str, Any]) -> Iterator[None]:
    """Readers take these files for their addresses. A path of None leaves that one to the cache."""
    token = _given.set({url: os.fspath(path) for url, path in paths.items() if path})
    try:
        yield
    finally:
        _given.reset(token)


def members(path: str, pattern: str | re.Pattern[str]) -> Iterator[bytes]:
    """The contents of the files whose names match, in the archive's order."""
    with tarfile.open(path) as archive:
        for member in archive:
            if re.match(pattern, member.name) and (file := archive.extractfile(member)):
                yield file.read()


def lines(path: str, pattern: str) -> Iterator[bytes]:
    return (line for content in members(path, pattern) for line in content.splitlines())


def vocabulary(counts: Counter[Any], cutoff: int) -> dict[Any, int]:
    """Numbers for the words seen more than `cutoff` times, commonest first, and then for `<unk>`."""
    words = [word for word, count in counts.items() if count > cutoff]
    words.sort(key=lambda word: (-counts[word], word.encode() if isinstance(word, str) else word))
    return {word: i for i, word in enumerate([*words, "<unk>"])}
