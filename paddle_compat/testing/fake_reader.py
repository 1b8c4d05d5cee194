"""Made-up text data."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def fake_imdb_reader(
    word_dict_size: int,
    sample_num: int,
    lower_seq_len: int = 100,
    upper_seq_len: int = 200,
    class_dim: int = 2,
) -> Callable[[], Iterator[tuple[np.ndarray, Any]]]:
    """A reader of (word ids, class) samples, drawn from NumPy's global generator."""

    def read() -> Iterator[tuple[np.ndarray, Any]]:
        for _ in range(sample_num):
            length = np.random.randint(lower_seq_len, upper_seq_len + 1)
            words = np.random.randint(word_dict_size, size=length, dtype=np.int64)
            yield words, np.int64(np.random.randint(class_dim))

    return read
