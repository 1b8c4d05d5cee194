"""A work's measurements, and the ratios that are held against its limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np

from .areas import AREAS, Area
from .works import Work

OURS, TORCH = "paddle_compat", "torch"


class Figure(NamedTuple):
    """A median, its quartiles, and the most that it may be."""

    value: float
    low: float
    high: float
    limit: float

    @classmethod
    def of(cls, values: list[float], limit: float) -> "Figure":
        value, low, high = np.percentile(values, [50, 25, 75]).tolist()
        return cls(value, low, high, limit)

    @property
    def holds(self) -> bool:
        return round(self.value, 2) <= self.limit


@dataclass
class Result:
    work: Work
    #: For each side, one measurement a round.
    rounds: dict[str, list[float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    skipped: str = ""
    error: str = ""

    def add(self, side: str, value: float) -> None:
        self.rounds.setdefault(side, []).append(value)

    @property
    def faster_paddle(self) -> str | None:
        paddles = [side for side in self.rounds if side not in (OURS, TORCH)]
        return min(paddles, key=lambda side: median(self.rounds[side]), default=None)

    def _against(self, side: str | None, limit: float | None) -> Figure | None:
        if side not in self.rounds or side is None or limit is None:
            return None
        return Figure.of([ours / theirs for ours, theirs in zip(self.rounds[OURS], self.rounds[side])], limit)

    @property
    def against_torch(self) -> Figure | None:
        return self._against(TORCH, self.work.torch)

    @property
    def against_paddle(self) -> Figure | None:
        return self._against(self.faster_paddle, self.work.paddle)

    @property
    def own(self) -> Figure | None:
        return Figure.of(self.rounds[OURS], self.work.limit) if self.work.limit and self.rounds else None

    @property
    def holds(self) -> bool:
        figures = (self.against_torch, self.against_paddle, self.own)
        return not self.error and all(figure.holds for figure in figures if figure)


def by_area(results: Sequence[Result]) -> list[tuple[Area, Figure, list[tuple[float, Result]]]]:
    """Each area that was compared, its geometric mean, and its works' ratios from the worst down."""
    found = []
    for area in AREAS:
        own = [result for result in results if result.work.area is area]
        ratios = [(figure.value, result) for result in own if (figure := result.against_paddle)]
        if ratios:
            mean = Figure.of([geometric_mean(ratio for ratio, _ in ratios)], area.limit)
            found.append((area, mean, sorted(ratios, key=lambda pair: -pair[0])))
    return found
