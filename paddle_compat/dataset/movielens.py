"""Film ratings: a user's id, gender, age and job, a film's id, categories and title, and a rating from -3 to 5."""

import zipfile
from collections.abc import Callable, Iterator
from functools import lru_cache, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..reader import Reader
from ._archives import located

__all__ = """age_table get_movie_title_dict max_job_id max_movie_id max_user_id movie_categories movie_info test
    train user_info""".split()

URL = "https://dataset.bj.bcebos.com/movielens%2Fml-1m.zip"
T = TypeVar("T")
age_table = [1, 18, 25, 35, 45, 50, 56]


class MovieInfo(NamedTuple):
    index: int  # type: ignore[assignment]
    categories: list[str]
    title: str

    def value(self) -> list[Any]:
        kinds, words = movie_categories(), get_movie_title_dict()
        return [
            self.index,
            [kinds[c] for c in self.categories],
            [words[w] for w in self.title.lower().split()],
        ]


class UserInfo(NamedTuple):
    index: int  # type: ignore[assignment]
    is_male: bool
    age: int
    job_id: int

    def value(self) -> list[int]:
        return [self.index, int(not self.is_male), self.age, self.job_id]


def _once_a_file(read: Callable[[], T]) -> Callable[[], T]:
    cached = lru_cache(2)(lambda path: read())
    return wraps(read)(lambda: cached(located(URL, "movielens")))


def _rows(table: str) -> Iterator[list[str]]:
    with zipfile.ZipFile(located(URL, "movielens")) as archive:
        content = archive.read(f"ml-1m/{table}.dat")
    return (line.decode("latin-1").strip().split("::") for line in content.splitlines())


@_once_a_file
def movie_info() -> dict[int, MovieInfo]:
    return {
        int(i): MovieInfo(int(i), kinds.split("|"), title.rpartition("(")[0])
        for i, title, kinds in _rows("movies")
    }


@_once_a_file
def user_info() -> dict[int, UserInfo]:
    rows = _rows("users")
    return {
        int(i): UserInfo(int(i), sex == "M", age_table.index(int(age)), int(job))
        for i, sex, age, job, _ in rows
    }


def _numbered(words: set[str]) -> dict[str, int]:
    return {word: i for i, word in enumerate(sorted(words))}


@_once_a_file
def movie_categories() -> dict[str, int]:
    return _numbered({kind for movie in movie_info().values() for kind in movie.categories})


@_once_a_file
def get_movie_title_dict() -> dict[str, int]:
    return _numbered({word for movie in movie_info().values() for word in movie.title.lower().split()})


def max_movie_id() -> int:
    return max(movie_info())


def max_user_id() -> int:
    return max(user_info())


def max_job_id() -> int:
    return max(user.job_id for user in user_info().values())


def _samples(is_test: bool, rand_seed: int, test_ratio: float) -> Iterator[list[Any]]:
    users, movies = user_info(), {i: movie.value() for i, movie in movie_info().items()}
    draws = np.random.RandomState(rand_seed)
    for user, movie, stars, _ in _rows("ratings"):
        if (draws.random_sample() < test_ratio) == is_test:
            yield [*users[int(user)].value(), *movies[int(movie)], [2 * float(stars) - 5]]


def train(*, rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    return lambda: _samples(False, rand_seed, test_ratio)


def test(*, rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    return lambda: _samples(True, rand_seed, test_ratio)
