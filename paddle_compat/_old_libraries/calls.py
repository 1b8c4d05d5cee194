"""Functions that libraries have removed, and old ways to call those that they kept."""

from collections import namedtuple
from collections.abc import Callable, Set
from typing import Any

ArgSpec = namedtuple("ArgSpec", "args varargs keywords defaults")


def asscalar(a: Any) -> object:
    return a.item()


def asfarray(a: object, dtype: Any = float) -> object:
    import numpy as np

    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> object:
    import numpy as np

    return np.isin(ar1, ar2, assume_unique, invert).ravel()


def fromstring(
    today: Callable[..., object], string: Any, dtype: Any = float, count: int = -1, sep: str = ""
) -> object:
    import numpy as np

    if sep:
        return today(string, dtype, count, sep=sep)
    return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()


def reshape(today: Callable[..., object], a: object, *args: object, **options: object) -> object:
    if "newshape" in options:
        args = (options.pop("newshape"), *args)
    return today(a, *args, **options)


def getsize(font: Any, text: str, *args: object, **options: object) -> tuple[int, int]:
    left, _, right, bottom = font.getbbox(text, "", *args, **options)
    return right - min(left, 0), bottom


def textsize(
    draw: Any, text: str, font: object = None, spacing: int = 4, **options: object
) -> tuple[int, int]:
    left, _, right, bottom = draw.textbbox((0, 0), text, font, spacing=spacing, **options)
    return right - min(left, 0), bottom


def load_yaml(today: Callable[..., object], stream: object, Loader: type | None = None) -> object:
    """The default loader reads data and the program's own tags, but no tag that names a Python object."""
    if Loader is None:
        import yaml

        families = yaml.FullLoader.yaml_multi_constructors
        own = {tag: make for tag, make in families.items() if "yaml.org,2002:python/" not in (tag or "")}
        Loader = type("DataLoader", (yaml.FullLoader,), {"yaml_multi_constructors": own})
    return today(stream, Loader)


def load_json(
    today: Callable[..., object], s: object, *, encoding: object = None, **options: object
) -> object:
    """Python 3 never read `encoding`."""
    return today(s, **options)


def sample(today: Callable[..., object], population: object, *args: object, **options: object) -> object:
    return today(tuple(population) if isinstance(population, Set) else population, *args, **options)


def getargspec(func: Callable[..., object]) -> ArgSpec:
    import inspect

    return ArgSpec(*inspect.getfullargspec(func)[:4])
