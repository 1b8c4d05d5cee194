"""The text readers of `paddle.dataset` as Datasets, from the files that are named, or else from Paddle's cache."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from .._core.dtype import get_default_dtype
from ..dataset import conll05, imdb, imikolov, movielens, uci_housing, wmt14, wmt16
from ..dataset._archives import local_copies
from ..io import Dataset
from ..io.datasets import require

__all__ = ["WMT14", "WMT16", "Conll05st", "Imdb", "Imikolov", "Movielens", "UCIHousing"]


class _Listed(Dataset):
    data: list[Any]

    def _reading(
        self, paths: Mapping[str, Any], download: bool, mode: str, modes: Collection[str] = ("train", "test")
    ) -> AbstractContextManager[None]:
        require(mode.lower() in modes, f"mode must be one of {', '.join(modes)}, not {mode!r}.")
        require(download or all(paths.values()), "With download=False, give the path of each file.")
        self.mode = mode.lower()
        return local_copies(paths)

    def __getitem__(self, idx: int) -> tuple[np.ndarray, ...]:
        return tuple(map(np.array, self.data[idx]))

    def __len__(self) -> int:
        return len(self.data)


class UCIHousing(_Listed):
    def __init__(self, data_file: str | None = None, mode: str = "train", download: bool = True) -> None:
        self.dtype = get_default_dtype()
        with self._reading({uci_housing.URL: data_file}, download, mode):
            self.data = [[x.astype(self.dtype) for x in row] for row in getattr(uci_housing, self.mode)()()]


class Imdb(_Listed):
    def __init__(
        self, data_file: str | None = None, mode: str = "train", cutoff: int = 150, download: bool = True
    ) -> None:
        with self._reading({imdb.URL: data_file}, download, mode):
            self.word_idx = imdb.build_dict(imdb.EVERY_REVIEW, cutoff)
            self.data = [(words, [label]) for words, label in getattr(imdb, self.mode)(self.word_idx)()]
        self.docs, self.labels = [words for words, _ in self.data], [label for _, (label,) in self.data]


class Imikolov(_Listed):
    def __init__(
        self,
        data_file: str | None = None,
        data_type: str = "NGRAM",
        window_size: int = -1,
        mode: str = "train",
        min_word_freq: int = 50,
        download: bool = True,
    ) -> None:
        require(data_type.upper() in ("NGRAM", "SEQ"), f"data_type must be NGRAM or SEQ, not {data_type!r}.")
        with self._reading({imikolov.URL: data_file}, download, mode):
            self.word_idx = imikolov.build_dict(min_word_freq)
            kind = getattr(imikolov.DataType, data_type.upper())
            self.data = list(imikolov.read_part(self.mode, self.word_idx, window_size, kind)())


class Movielens(_Listed):
    def __init__(
        self,
        data_file: str | None = None,
        mode: str = "train",
        test_ratio: float = 0.1,
        rand_seed: int = 0,
        download: bool = True,
    ) -> None:
        with self._reading({movielens.URL: data_file}, download, mode):
            rows = getattr(movielens, self.mode)(rand_seed=rand_seed, test_ratio=test_ratio)()
            self.data = [[x if isinstance(x, list) else [x] for x in row] for row in rows]
            self.categories_dict = movielens.movie_categories()
            self.movie_title_dict = movielens.get_movie_title_dict()


def _turned(ids: dict[Any, Any], reverse: bool) -> dict[Any, Any]:
    return {i: word for word, i in ids.items()} if reverse else ids


class WMT14(_Listed):
    def __init__(
        self, data_file: str | None = None, mode: str = "train", dict_size: int = -1, download: bool = True
    ) -> None:
        require(dict_size > 0, f"dict_size must be positive, not {dict_size}.")
        with self._reading({wmt14.URL_TRAIN: data_file}, download, mode, ("train", "test", "gen")):
            self.src_dict, self.trg_dict = wmt14.get_dict(dict_size, reverse=False)
            self.data = list(getattr(wmt14, self.mode)(dict_size)())

    def get_dict(self, reverse: bool = False) -> tuple[dict[Any, Any], dict[Any, Any]]:
        return _turned(self.src_dict, reverse), _turned(self.trg_dict, reverse)


class WMT16(_Listed):
    def __init__(
        self,
        data_file: str | None = None,
        mode: str = "train",
        src_dict_size: int = -1,
        trg_dict_size: int = -1,
        lang: str = "en",
        download: bool = True,
    ) -> None:
        require(min(src_dict_size, trg_dict_size) > 0, "src_dict_size and trg_dict_size must be positive.")
        with self._reading({wmt16.DATA_URL: data_file}, download, mode, ("train", "test", "val")):
            self.lang, self.src_dict = lang, wmt16.get_dict(lang, src_dict_size)
            self.trg_dict = wmt16.get_dict("de" if lang == "en" else "en", trg_dict_size)
            part = getattr(wmt16, "validation" if self.mode == "val" else self.mode)
            self.data = list(part(src_dict_size, trg_dict_size, lang)())

    def get_dict(self, lang: str, reverse: bool = False) -> dict[Any, Any]:
        return _turned(self.src_dict if lang == self.lang else self.trg_dict, reverse)


class Conll05st(_Listed):
    def __init__(
        self,
        data_file: str | None = None,
        word_dict_file: str | None = None,
        verb_dict_file: str | None = None,
        target_dict_file: str | None = None,
        emb_file: str | None = None,
        download: bool = True,
    ) -> None:
        urls = conll05.DATA_URL, conll05.WORDDICT_URL, conll05.VERBDICT_URL, conll05.TRGDICT_URL
        paths = data_file, word_dict_file, verb_dict_file, target_dict_file
        with self._reading(dict(zip(urls, paths)), download, "test"):
            self.word_dict, self.predicate_dict, self.label_dict = conll05.get_dict()
            self.data, self.emb_file = list(conll05.test()()), emb_file

    def get_dict(self) -> tuple[dict[str, int], ...]:
        return self.word_dict, self.predicate_dict, self.label_dict

    def get_embedding(self) -> str:
        return self.emb_file or conll05.get_embedding()
