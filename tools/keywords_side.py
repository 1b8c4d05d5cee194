"""Runs on a real Paddle for `keywords.py`: prints each public function's parameters and their other spellings."""

import importlib
import inspect
import itertools
import json
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import paddle

Function = Callable[..., Any]


class Marker:
    """An argument that no function takes, and that shows where it went."""

    dtype = np.dtype("float32")  # Paddle aborts on a type that NumPy can't read.


def is_own_name(module: Any, name: str) -> bool:
    """Paddle 3 offers many classes under a second name, and static variables repeat Tensor's methods."""
    return getattr(module, name).__name__ == name and name not in ("Variable", "Program")


def functions(modules: list[str]) -> Iterator[tuple[str, Function]]:
    """Functions, and the constructors and public methods of classes, by their paths under `paddle`."""
    for path in modules:
        try:
            module = importlib.import_module(f"paddle.{path}".rstrip("."))
        except ImportError:
            continue
        for name in getattr(module, "__all__", None) or dir(module):
            value, full = getattr(module, name, None), f"{path}.{name}".lstrip(".")
            if name.startswith("_"):
                continue
            if inspect.isfunction(value):
                yield full, value
            elif value is paddle.Tensor or (inspect.isclass(value) and is_own_name(module, name)):
                own = dir(value) if value is paddle.Tensor else {"__init__", *vars(value)}
                for member in own:
                    found = inspect.getattr_static(value, member, None)
                    if inspect.isfunction(found) and (member == "__init__" or member[0] != "_"):
                        yield f"{full}.{member}", found


def parameters(function: Function) -> list[str] | None:
    """The names in order, with `*` before those that are keywords only. None if it takes anything."""
    names = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            return None
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in names:
            names.append("*")
        names.append(name)
    return names


def decorators(function: Any) -> Iterator[tuple[Function, Any]]:
    """Each of Paddle's wrappers that rename arguments, with the cell that holds what it calls."""
    while hasattr(function, "__wrapped__"):
        if function.__code__.co_filename.endswith("decorator_utils.py"):
            yield (
                function,
                next(c for c in function.__closure__ or () if c.cell_contents is function.__wrapped__),
            )
        function = function.__wrapped__


def words(function: Function) -> set[str]:
    """What may be an alias: the strings of a function's wrappers, and the quoted words of its docstring."""
    found = set(re.findall(r"``(\w+)``", function.__doc__ or "")) if is_compiled(function) else set()
    for wrapper, _ in decorators(function):
        held = [getattr(c.cell_contents, "alias_mapping", c.cell_contents) for c in wrapper.__closure__ or ()]
        found |= set(re.findall(r"'(\w+)'", repr([wrapper.__code__.co_consts, held])))
    return found


def is_compiled(function: Function) -> bool:
    return function.__code__.co_filename.endswith("generated_tensor_methods_patch.py")


def python_aliases(function: Function, names: list[str]) -> dict[str, str]:
    """Watch what each wrapper passes on. A value may also set defaults: `axis,mode:min`."""
    aliases, marker, candidates = {}, Marker(), sorted(words(function) - {*names})
    for wrapper, cell in decorators(function):
        inner, cell.cell_contents = cell.cell_contents, lambda *args, **kwargs: kwargs
        for word in candidates:
            try:
                passed = wrapper(**{word: marker})
            except Exception:
                continue
            for name in names:
                if passed.get(name) is marker:
                    aliases[word] = ",".join([name, *(f"{k}:{v}" for k, v in passed.items() if k != name)])
        cell.cell_contents = inner
    return aliases


def compiled_aliases(function: Function, names: list[str], candidates: set[str]) -> dict[str, str]:
    """A word is an alias if a bad argument under it draws the same complaint as under the parameter's name."""

    def complaint(before: Any, word: str) -> str:
        try:
            function(*before, **{word: Marker()})
        except Exception as error:
            return str(error)
        return ""

    aliases: dict[str, str] = {}
    known = inspect.signature(function).parameters
    required = [name for name, parameter in known.items() if parameter.default is parameter.empty]
    for name in (name for name in known if name not in ("name", "out")):
        count = required.index(name) if name in required else len(required)
        for before in itertools.product([paddle.ones([2, 2]), 0], repeat=count):
            expected = complaint(before, name)
            if expected != complaint(before, "nonsense"):
                aliases |= {
                    word: name for word in candidates - {*names} if complaint(before, word) == expected
                }
                break
    return aliases


def main() -> None:
    assert not hasattr(paddle, "register_op"), "this is not the real Paddle"
    found = dict(functions(sys.argv[1:]))
    candidates = {word for function in found.values() for word in words(function)}
    rows, seen = {}, {}
    for path, function in found.items():
        if (names := parameters(function)) is not None:
            if function not in seen:
                compiled = is_compiled(function)
                seen[function] = (
                    compiled_aliases(function, names, candidates)
                    if compiled
                    else python_aliases(function, names)
                )
            rows[path] = [names, seen[function]]
    print("\n" + json.dumps([paddle.__version__, rows]))


if __name__ == "__main__":
    main()
