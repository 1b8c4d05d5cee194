"""A line of progress: redrawn in place at `verbose=1`, and printed anew at 2 and 3."""

import datetime
import shutil
import sys
import time
from collections.abc import Iterable
from typing import IO, Any

import numpy as np


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    if np.size(value) == 1 and np.asarray(value).dtype.kind == "f":
        number = np.asarray(value).item()
        return f"{number:.4f}" if abs(number) > 1e-3 else f"{number:.4e}"
    return str(value)


def _duration(seconds: float) -> str:
    factor, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * factor:.0f}{unit}"


class ProgressBar:
    def __init__(
        self,
        num: int | None = None,
        width: int = 30,
        verbose: int = 1,
        start: bool = True,
        file: IO[str] | None = None,
        name: str = "step",
    ) -> None:
        if num is not None and num <= 0:
            raise TypeError(f"num must be None or positive, not {num}.")
        self._num, self._verbose, self.file, self.name = num, verbose, file, name
        self._width = max(min(width, shutil.get_terminal_size().columns - 50), 10)
        self._drawn = 0
        self.start()

    def start(self) -> None:
        self._start = time.perf_counter()

    def _bar(self, done: int, total: int) -> str:
        filled = int(self._width * done / total)
        head = "=" * filled if done >= total or not filled else "=" * (filled - 1) + ">"
        return f" [{head:.<{self._width}}]"

    def update(self, current_num: int, values: Iterable[tuple[str, Any]] = ()) -> None:
        if not self._verbose:
            return
        total, pace = self._num, (time.perf_counter() - self._start) / max(current_num, 1)
        count = f"{current_num:{len(str(total))}}/{total}" if total else f"{current_num:3}"
        parts = [f"{self.name} {count}", *(f"{key}: {_shown(value)}" for key, value in values)]
        start, end = "", "\n"
        if self._verbose == 1 and total:
            start, parts[0] = "\r", parts[0] + self._bar(current_num, total)
            if current_num < total:
                parts.append(f"ETA: {datetime.timedelta(seconds=round(pace * (total - current_num)))}")
                end = ""
        line = " - ".join([*parts, f"{_duration(pace)}/{self.name}"])
        print(start + line.ljust(self._drawn), end=end, file=self.file or sys.stdout, flush=True)
        self._drawn = 0 if end else len(line)
