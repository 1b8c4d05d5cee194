"""Each release's own parameters, positions and other spellings, for the functions that differ between releases.

Our functions take every release's parameters at once. `follow_releases` puts an adapter in front of those that
`_signatures.txt` lists. A call that means the same in every release goes straight through it.
"""

import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, wraps
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from .._core.choice import choice
from .._core.state import state
from ._keywords import WITHOUT_OUT, write_out
from ._shortcuts import SHORTCUTS

Function = Callable[..., Any]
#: For each adapter, the function behind it.
_ADAPTED: dict[Function, Function] = {}


class Form(NamedTuple):
    """How one release takes a function's arguments."""

    release: str
    positional: list[str]
    names: list[str]
    #: For each alias, its parameter and the defaults that come with it.
    aliases: dict[str, tuple[str, dict[str, str]]]

    @classmethod
    def read(cls, cell: str) -> "Form":
        release, *words = cell.split()
        aliases = {}
        for alias, _, meaning in (word.partition("=") for word in words if "=" in word):
            name, *defaults = meaning.split(",")
            aliases[alias] = name, dict(default.split(":") for default in defaults)
        names = [word for word in words if "=" not in word]
        positional = list(takewhile("*".__ne__, names))
        return cls(release, positional, [name for name in names if name != "*"], aliases)


class Forms:
    """A function of ours, and its forms from the oldest release to the newest."""

    def __init__(self, function: Function, row: str) -> None:
        self.function, self.forms = function, [Form.read(cell) for cell in row.split("\t")]
        self.signature = inspect.signature(function)
        self.positional = [
            n for n, p in self.signature.parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD
        ]
        #: Parameters that a release has at the same position under another name.
        self.renamed = {
            theirs: ours
            for form in self.forms
            for theirs, ours in zip(form.positional, self.positional)
            if theirs not in self.signature.parameters and ours not in form.names
        }

    def current(self) -> Form | None:
        """The chosen level's form. With no level chosen, every release's arguments are taken."""
        if (level := choice.level) is None:
            return None
        return next((form for form in self.forms[::-1] if form.release <= level.name), self.forms[0])

    def later_words(self, form: Form) -> set[str]:
        later = (other for other in self.forms if other.release > form.release)
        return {word for other in later for word in (*other.names, *other.aliases)} - {*form.names}

    def shared_positions(self, form: Form) -> int:
        """How many leading positions mean to us what they mean in `form`."""
        same = (
            self.renamed.get(theirs, theirs) == ours for theirs, ours in zip(form.positional, self.positional)
        )
        return len(list(takewhile(bool, same)))

    def shared_keywords(self) -> set[str]:
        return set.intersection(*({*form.names} for form in self.forms)) - {"out", *self.renamed}

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any], form: Form | None) -> Any:
        if form is not None:
            args = self._repositioned(args, kwargs, form)
        newest = self.forms[-1]
        for word in list(kwargs):
            name, defaults = newest.aliases.get(word, (word, {}))
            name = self.renamed.get(name, name)
            if name != word and word not in self.signature.parameters:
                if name in kwargs:
                    raise ValueError(f"{self.function.__name__} was given both {name} and its alias {word}.")
                kwargs[name] = kwargs.pop(word)
                kwargs = defaults | kwargs
        out = (
            kwargs.pop("out", None)
            if "out" in newest.names and "out" not in self.signature.parameters
            else None
        )
        result = self.function(*args, **kwargs)
        return result if out is None else write_out(out, result)

    def _repositioned(self, args: tuple[Any, ...], kwargs: dict[str, Any], form: Form) -> tuple[Any, ...]:
        """Move to `kwargs` the arguments that have other positions here, and refuse those of later releases."""
        title, later = self.function.__qualname__, self.later_words(form)
        if unknown := kwargs.keys() & later:
            raise TypeError(
                f"{title}() got an unexpected keyword argument {min(unknown)!r}, "
                f"which is newer than Paddle {state.level.name}."
            )
        if len(args) > len(form.positional):
            if later & {*self.positional[: len(args)]}:
                raise TypeError(
                    f"{title}() takes {len(form.positional)} positional arguments "
                    f"in Paddle {state.level.name}, but {len(args)} were given."
                )
            return args  # Sizes given one by one, as in `zeros(2, 3, 4, 5)`.
        shared = self.shared_positions(form)
        for name, value in zip(form.positional[shared:], args[shared:]):
            if name in kwargs:
                raise TypeError(f"{title}() got multiple values for argument {name!r}.")
            kwargs[name] = value
        return args[:shared]


class _LevelSignature(inspect.Signature):
    """What `inspect` shows of an adapter. Programs look there for the arguments that they may pass."""

    def __init__(self, function: Function, row: str) -> None:
        super().__init__()
        self._source = function, row

    @cached_property
    def forms(self) -> Forms:
        return Forms(*self._source)

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:  # type: ignore[override]
        ours, form = self.forms.signature.parameters, self.forms.current()
        if form is None or not {*form.positional} <= ours.keys() | self.forms.renamed.keys():
            return ours
        first = [self.forms.renamed.get(name, name) for name in form.positional]
        hidden = self.forms.later_words(form) | {*first}
        rest = [p for name, p in ours.items() if name not in hidden and p.kind is not p.VAR_POSITIONAL]
        return {name: ours[name].replace(kind=inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in first} | {
            p.name: p.replace(kind=max(p.kind, p.KEYWORD_ONLY)) for p in rest
        }

    @property
    def return_annotation(self) -> Any:
        return self.forms.signature.return_annotation

    def replace(self, **changes: Any) -> Any:
        plain = inspect.Signature(list(self.parameters.values()), return_annotation=self.return_annotation)
        return plain.replace(**changes)


def _is_our_own_call() -> bool:
    """Whether the package itself calls the adapter, and so by our own signature."""
    frame = sys._getframe(2)
    if frame.f_globals.get("__name__") == "paddle_compat.tensor._shortcuts":
        frame = sys._getframe(3)
    caller = str(frame.f_globals.get("__name__"))
    return caller.startswith("paddle_compat.") and not caller.startswith("paddle_compat.testing.")


@cache
def _adapter(function: Function, row: str) -> Function:
    if function in SHORTCUTS:
        shortcut, general = SHORTCUTS[function]
        outer = shortcut(_adapter(general, row))
        _ADAPTED[outer] = function
        return outer
    signature, direct = _LevelSignature(function, row), WITHOUT_OUT.get(function, function)
    positions, keywords = -1, set[str]()  # What all releases share. The first call works them out.

    @wraps(function)
    def adapter(*args: Any, **kwargs: Any) -> Any:
        nonlocal positions, keywords
        if len(args) <= positions:
            if not kwargs:
                return (function if state.detour else direct)(*args)
            if keywords.issuperset(kwargs):
                return (function if state.detour else direct)(*args, **kwargs)
        forms = signature.forms
        if positions < 0:
            keywords, positions = forms.shared_keywords(), min(map(forms.shared_positions, forms.forms))
        return forms.call(args, kwargs, None if _is_our_own_call() else forms.current())

    adapter.__signature__ = signature  # type: ignore[attr-defined]
    _ADAPTED[adapter] = function
    return adapter


def unadapted(function: Function) -> Function:
    """The function with our own signature, whatever the level."""
    return _ADAPTED.get(function, function)


@cache
def _rows() -> dict[str, list[tuple[str, str, str]]]:
    """For each module: a class or "", a function's name, and its cells."""
    rows = defaultdict(list)
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            path, _, row = line.partition("\t")
            *parents, name = path.split(".")
            owner = parents.pop() if parents and parents[-1][0].isupper() else ""
            rows[".".join(parents)].append((owner, name, row))
    return rows


def follow_releases(module: str, path: str | None = None, **classes: type) -> None:
    """Adapt what a public module holds. `path` is Paddle's module, if that has another name."""
    held = vars(sys.modules[module]) | classes
    rows: Iterable[tuple[str, str, str]] = _rows()[module.partition(".")[2] if path is None else path]
    for owner, name, row in rows:
        found = inspect.getattr_static(held[owner], name, None) if owner in held else held.get(owner or name)
        if not inspect.isfunction(found):
            continue
        function = unadapted(found)
        adapter = _adapter(function, row)
        setattr(held[owner] if owner else sys.modules[module], name, adapter)
        # Its own module is a path to it too, and the one by which it pickles.
        home = vars(sys.modules[function.__module__])
        if not owner and home.get(function.__name__) is function:
            home[function.__name__] = adapter
