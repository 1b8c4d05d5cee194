"""The API level that a program's clues point to."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..._core.level import DEFAULT, LEVELS
from .clues import Clue, ClueReader, Reached, Weight, pins
from .files import Location, Unreadable, decode, read_bytes
from .reach import Source

#: Where the clues allow several levels, the first of these is taken.
_PREFERENCE = (DEFAULT, "2.4", "2.5", "3.3", "1.8")
#: This share of a large project's files may use names that its release lacks: they are code that nobody runs.
_STRAY_SHARE = 0.05
#: A file that can't be imported counts as this many that have a call which may fail.
_IMPORT_WEIGHT = 3
_NEWEST = list(LEVELS)[-1]


@dataclass
class Guess:
    level: str = DEFAULT
    #: For each set of levels that some clue allows: those clues, in the order found.
    clues: dict[tuple[str, ...], list[Clue]] = field(default_factory=dict)
    #: The weightiest clue that leads to `level`. None if the program may as well have every release's names:
    #: nothing rules out the default or the newest release, or the program needs names from several.
    reason: Clue | None = None


def _most_telling_first(clue: Clue) -> tuple[int, ...]:
    return clue.weight < Weight.USED, clue.levels != ("1.8",), clue.is_installed, -clue.weight


class Evidence:
    def __init__(self) -> None:
        self.clues: list[Clue] = []
        #: How many files import Paddle.
        self.files = 0
        self._packages: set[Path] = set()

    def add(self, reader: ClueReader) -> None:
        self.clues += reader.clues
        self.files += reader.uses_paddle

    def add_sources(self, sources: Iterable[Source]) -> None:
        for source in sources:
            reached: Reached = "certain" if source.is_certain else "listed" if source.package else "maybe"
            reader = ClueReader(reached, bool(source.package))
            reader.read(source.outline, Location(source.path), source.imports_only)
            self.clues += reader.clues
            self.files += reader.uses_paddle and not source.imports_only
            if source.package and source.package.metadata not in self._packages:
                self._packages.add(source.package.metadata)
                at = Location(str(source.package.metadata))
                found = pins(source.package.requirements, at) if source.package.is_built_on_paddle else ()
                self.clues += [pin._replace(at=at, is_installed=True) for pin in found]

    def add_requirements(self, file: Path) -> None:
        with suppress(OSError, Unreadable):
            self.clues += pins(decode(read_bytes(file, "requirements")), Location(str(file)))

    def _standing_clues(self) -> list[Clue]:
        """Without the names that the program makes itself, and the signs of 1.x in a program that is later."""
        own = {clue.name for clue in self.clues if clue.weight == Weight.FILLS_IN}
        clues = [clue for clue in self.clues if clue.weight == Weight.FILLS_IN or clue.name not in own]
        named = [clue for clue in clues if clue.name or clue.weight == Weight.PINNED]
        is_later = any(self._against("1.8", named)[:2]) or any("enable_static" in clue.name for clue in named)
        return [clue for clue in clues if not (is_later and clue.text.endswith("no enable_static"))]

    def _against(self, level: str, clues: Sequence[Clue]) -> tuple[int, int, int]:
        """The pins that a level breaks, the weight of the files that would fail, and of those that might."""
        files: dict[Weight, set[str]] = {weight: set() for weight in Weight}
        for clue in clues:
            if level not in clue.levels:
                files[clue.weight].add(clue.at.file)
        used = len(files[Weight.USED] - files[Weight.IMPORTED])
        failing = _IMPORT_WEIGHT * len(files[Weight.IMPORTED]) + max(used - int(_STRAY_SHARE * self.files), 0)
        return len(files[Weight.PINNED]), failing, len(files[Weight.USED] | files[Weight.MAYBE])

    def guess(self) -> Guess:
        """The default, unless the program couldn't run on it. Then the level that the fewest files speak against."""
        clues, level = self._standing_clues(), DEFAULT
        if any(self._against(DEFAULT, clues)[:2]):
            level = min(_PREFERENCE, key=lambda other: self._against(other, clues))
        groups: dict[tuple[str, ...], list[Clue]] = {}
        for clue in clues:
            groups.setdefault(clue.levels, []).append(clue)
        groups = dict(sorted(groups.items(), key=lambda item: len(item[0])))
        return Guess(level, groups, next(self._reasons(level, clues), None))

    def _reasons(self, level: str, clues: Sequence[Clue]) -> Iterator[Clue]:
        binding = [clue for clue in clues if not clue.is_installed or min(clue.levels) > level]
        if any(self._against(level, binding)[:2]):
            return
        ruled_out = _NEWEST if level == DEFAULT else DEFAULT
        deciding = (clue for clue in clues if level in clue.levels and ruled_out not in clue.levels)
        for clue in sorted(deciding, key=_most_telling_first):
            if level != DEFAULT or clue.weight in (Weight.FILLS_IN, Weight.PINNED):
                yield clue
