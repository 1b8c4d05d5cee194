"""What a file says about its Paddle release: names that only some releases have, old habits, and pins."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import Literal, NamedTuple

from ..._core.level import DEFAULT, LEVELS, level_for_version
from ..._core.names.inventory import release
from .files import ROOTS, Location
from .outline import Outline, Standing

#: The program is certain to import a file, may do so, or only has it listed in a folder.
Reached = Literal["certain", "maybe", "listed"]

_ORDER = list(LEVELS)
SCALAR_LEVELS = tuple(
    name for name, level in LEVELS.items() if level.numpy_keeps_one_axis or not level.zero_dim
)
#: Only 1.x code calls these with no name of a later release beside them, such as `enable_static`.
_FIRST_STEPS = re.compile(
    r"paddle\.fluid\.(data|layers\.data|Executor|Program|program_guard|default_main_program|dygraph\.guard)\b"
)
_PIN = re.compile(
    r"^(?:[ \t]*|[^#\n]*\bpip3? install\b[^#\n]*?)paddlepaddle(?:[-_]\w+)?[ \t]*((?:[=~<>]=?[ \t]*\d[\w.*+]*[ \t,]*)+)",
    re.IGNORECASE,
)
_VERSION = r"(?:\w+=)?['\"](\d{1,3}\.\d{1,3})"
_REQUIRED = re.compile(rf"require_version\({_VERSION}[^,)]*(?:, *{_VERSION})?")
_FIRST_ELEMENT = re.compile(r"\.numpy\(\)\[0\]")
#: By the look of it: a full reduction, or something named like a loss.
_LOSS = r"\w*(?:loss|cost|(?<![a-z])acc(?![a-t])|accuracy)\w*"
_SCALAR = re.compile(
    rf"(?:\b{_LOSS}(?:['\"]?\])?|\.(?:mean|sum|max|min|prod)\(\)|paddle\.(?:mean|sum|max|min|prod)\([^,()]*\))$",
    re.I,
)
_EACH_FIRST = re.compile(rf"\[0\][^\n\]]{{0,40}} for (\w+) in {_LOSS}\]", re.I)
_ASKED = re.compile(r"hasattr\(([\w.]+), *['\"](\w+)['\"]\)")


class Weight(IntEnum):
    #: The program makes a name of its own where Paddle lacks it, and means its own.
    FILLS_IN = 0
    MAYBE = 1
    USED = 2
    IMPORTED = 3
    #: A project's own word on its release outweighs what its code suggests.
    PINNED = 4


class Clue(NamedTuple):
    text: str
    levels: tuple[str, ...]
    at: Location
    weight: Weight
    #: The name of Paddle's that it is about, if any.
    name: str = ""
    is_installed: bool = False


def _between(low: str | None, high: str | None) -> tuple[str, ...]:
    first, last = (_ORDER.index(level_for_version(v).name) if v else None for v in (low, high))
    return tuple(_ORDER[first : None if last is None else last + 1])


def pins(text: str, at: Location) -> Iterator[Clue]:
    """In a requirements file, or in a notebook's `pip install`."""
    lines = enumerate(text.split("\n"), 1) if "paddlepaddle" in text.lower() else ()
    for line, match in ((n, found) for n, code in lines if (found := _PIN.match(code[:1000]))):
        low = high = None
        for sign, major, minor, patch in re.findall(
            r"([=~<>]=?)\s*(\d{1,3})(?:\.(\d{1,3}))?(?:\.(\d+))?", match[1]
        ):
            version = f"{major}.{minor or 0}"
            if sign == "<" and not patch.strip("0"):
                version = f"{major}.{int(minor) - 1}" if int(minor or 0) else f"{max(int(major) - 1, 0)}.99"
            low, high = (low if "<" in sign else version), (high if ">" in sign else version)
        if levels := _between(low, high):
            text = f"asks for paddlepaddle{match[1].strip(' ,')}"
            yield Clue(text, levels, at._replace(line=line), Weight.PINNED)


@cache
def _having(name: str) -> tuple[tuple[str, ...], str]:
    """The levels that have a name, and as much of it as the others lack."""
    parts = {level: release(level).known_part(name) for level in _ORDER}
    lacking = [known.count(".") for known, is_lacking in parts.values() if is_lacking]
    depth = parts[DEFAULT][0].count(".") if parts[DEFAULT][1] else max(lacking, default=0)
    levels = tuple(level for level, (_, is_lacking) in parts.items() if not is_lacking)
    return levels, ".".join(name.split(".")[: depth + 2])


@cache
def _uses_of(variable: str) -> re.Pattern[str]:
    word = re.escape(variable)
    return re.compile(rf"{word}(?<![\w.]{word})((?:\.\w+)+)( *=(?!=))?")


def scalar_reads(outline: Outline) -> list[int]:
    """The positions of code like `loss.numpy()[0]`, unless the file's losses may be vectors."""
    text = outline.text
    if "[0]" not in text or re.search(r"reduction *= *['\"]none", text):
        return []
    firsts = (match.start() for match in _FIRST_ELEMENT.finditer(text))
    each = (
        match.start() for match in _EACH_FIRST.finditer(text) if text.endswith(match[1], 0, match.start())
    )
    return [*(at for at in firsts if _SCALAR.search(text[max(at - 60, 0) : at])), *each]


class ClueReader:
    """For one file. Give it a notebook's cells in order."""

    def __init__(self, reached: Reached, is_installed: bool = False) -> None:
        self._reached, self._is_installed = reached, is_installed
        self._variables: dict[str, str] = {}
        #: The weightiest clue for each set of levels.
        self._clues: dict[tuple[tuple[str, ...], str], Clue] = {}
        self.uses_paddle = False

    @property
    def clues(self) -> list[Clue]:
        return list(self._clues.values())

    def _note(self, text: str, levels: tuple[str, ...], position: int, most: Weight, name: str = "") -> None:
        """`most` is its weight if the line is sure to run."""
        # A name that a later release brought may turn out to be the program's own, so each one is kept.
        key = levels, name if levels == (_ORDER[-1],) or most == Weight.FILLS_IN else text[:4]
        if not 0 < len(levels) < len(_ORDER) or (key in self._clues and self._clues[key].weight >= most):
            return
        standing = self._outline.standing(position, is_import=most == Weight.IMPORTED)
        if standing == Standing.GUARDED and most != Weight.FILLS_IN:
            return
        is_sure = standing > Standing.MAYBE or levels == SCALAR_LEVELS and not name
        weight = most if is_sure else min(most, Weight.MAYBE)
        # A folder may keep old files that nothing imports, but it has no files from the future.
        if self._reached == "listed" and _ORDER[-1] not in levels and weight != Weight.PINNED:
            weight = min(weight, Weight.MAYBE if self._is_installed else Weight.USED)
        if weight == Weight.IMPORTED and (standing < Standing.ALWAYS or self._reached == "maybe"):
            weight = Weight.USED
        if key not in self._clues or self._clues[key].weight < weight:
            at = self._at._replace(line=self._outline.line_of(position))
            self._clues[key] = Clue(text, levels, at, weight, name, self._is_installed)

    def _note_name(self, name: str, position: int, verb: str, most: Weight) -> None:
        if "is_compiled_with" not in name:  # Code asks these only when it is told to use that hardware.
            levels, part = _having(name)
            self._note(f"{verb} {part}", levels, position, most, part)

    def _note_own(self, name: str, position: int) -> None:
        lacking = tuple(level for level in _ORDER if not release(level).has(name))
        self._note(f"makes its own {name}", lacking, position, Weight.FILLS_IN, name)

    def read(self, outline: Outline, at: Location, imports_only: bool = False) -> None:
        self._outline, self._at, text = outline, at, outline.text
        for path, variable, meaning, position in outline.imports if "paddle" in text else ():
            root, dot, rest = path.removesuffix(".*").partition(".")
            if root in ROOTS:
                self.uses_paddle = True
                self._note_name(f"paddle{dot}{rest}", position, "imports", Weight.IMPORTED)
                if variable.isidentifier():
                    self._variables[variable] = "paddle" + meaning.removeprefix(root)
        asked = {}
        for match in _ASKED.finditer(text) if self._variables else ():
            variable, dot, rest = match[1].partition(".")
            if variable in self._variables:
                name = asked[match[2]] = f"{self._variables[variable]}{dot}{rest}.{match[2]}"
                if re.search(rf"setattr\({re.escape(match[1])}, *.{match[2]}\b", text):
                    self._note_own(name, match.start())
        if imports_only:
            return
        for variable, meaning in self._variables.items():
            if f"{variable}." in text:
                self._read_uses(variable, meaning, set(asked))
        if self.uses_paddle or ".numpy()" in text:
            self._read_habits()

    def _read_uses(self, variable: str, meaning: str, asked: set[str]) -> None:
        text = self._outline.text
        for match in _uses_of(variable).finditer(text):
            name = meaning + match[1]
            # In `act: nn.Layer = None` the name is an annotation.
            if match[2] and not text[max(match.start() - 4, 0) : match.start()].rstrip(" ").endswith(":"):
                self._note_own(name, match.start())
            elif not (asked and asked.intersection(name.split("."))):
                self._note_name(name, match.start(), "uses", Weight.USED)
                if _FIRST_STEPS.match(name):
                    self._note(f"calls {name} with no enable_static", ("1.8",), match.start(), Weight.USED)

    def _read_habits(self) -> None:
        text = self._outline.text
        for match in _REQUIRED.finditer(text):
            versions = " to ".join(filter(None, match.groups()))
            self._note(
                f"requires version {versions}", _between(*match.groups()), match.start(), Weight.PINNED
            )
        for position in scalar_reads(self._outline):
            self._note("reads a scalar as element 0 of an array", SCALAR_LEVELS, position, Weight.USED)
