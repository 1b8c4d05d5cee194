"""Bases for the scripts that a dataset's pipe command runs, which turn raw lines into slot lines."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

__all__ = ["DataGenerator", "MultiSlotDataGenerator", "MultiSlotStringDataGenerator"]


class DataGenerator:
    batch_size_ = 32

    def set_batch(self, batch_size: int) -> None:
        """How many samples `generate_batch` gets at once."""
        self.batch_size_ = batch_size

    def generate_sample(self, line: str | None) -> Callable[[], Iterable[Any]]:
        """Gives a reader of the line's samples, each a list of `(name, values)`."""
        raise NotImplementedError(f"{type(self).__name__} must define generate_sample.")

    def generate_batch(self, samples: list[Any]) -> Callable[[], Iterator[Any]]:
        return lambda: iter(samples)

    def _gen_str(self, line: Any) -> str:
        raise NotImplementedError("Derive from MultiSlotDataGenerator or MultiSlotStringDataGenerator.")

    def _write(self, lines: Iterable[str | None]) -> None:
        samples = (sample for line in lines for sample in self.generate_sample(line)() if sample is not None)
        while chunk := list(itertools.islice(samples, self.batch_size_)):
            sys.stdout.writelines(map(self._gen_str, self.generate_batch(chunk)()))

    def run_from_stdin(self) -> None:
        self._write(sys.stdin)

    def run_from_memory(self) -> None:
        self._write([None])


class MultiSlotStringDataGenerator(DataGenerator):
    def _gen_str(self, line: Any) -> str:
        if not isinstance(line, list | tuple | zip):
            raise ValueError(f"A sample must be a list of (name, values), not {type(line).__name__}.")
        return " ".join(str(word) for _, values in line for word in (len(values), *values)) + "\n"


class MultiSlotDataGenerator(MultiSlotStringDataGenerator):
    """Checks that every sample has the same slots, and that they hold numbers."""

    _names: list[str] | None = None

    def _gen_str(self, line: Any) -> str:
        line = list(line) if isinstance(line, zip) else line
        text = super()._gen_str(line)
        for name, values in line:
            is_numbers = isinstance(values, list) and all(isinstance(value, int | float) for value in values)
            if not (isinstance(name, str) and is_numbers and values):
                raise ValueError(
                    f"A slot must be a name and a list of 1 or more numbers, not {(name, values)!r}."
                )
        names = [name for name, _ in line]
        if self._names not in (None, names):
            raise ValueError(f"A sample has the slots {names}, but the first had {self._names}.")
        self._names = names
        return text
