"""Reading text out of the data sets' archives."""

import re
import tarfile
from collections import Counter
from collections.abc import Iterator
from typing import Any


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
