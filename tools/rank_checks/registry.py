"""The table of checks."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple


class Check(NamedTuple):
    name: str
    ranks: int
    function: Callable[[], str | None]


_checks: dict[str, Check] = {}


def check(ranks: int = 2, **variants: tuple[Any, ...]) -> Callable[[Any], Any]:
    """Register a function as `module.function`, or as `module.function.variant` for each tuple of arguments."""

    def register(function: Any) -> Any:
        stem = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        for name, args in ({f"{stem}.{k}": v for k, v in variants.items()} or {stem: ()}).items():
            _checks[name] = Check(name, ranks, partial(function, *args))
        return function

    return register


def all_checks() -> dict[str, Check]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
    return _checks
