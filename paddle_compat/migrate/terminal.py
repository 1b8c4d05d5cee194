"""Text for a terminal."""

import sys
from collections.abc import Sequence


def printable(text: str) -> str:
    """With escapes for control characters, and for what the terminal's encoding lacks."""
    text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def table(rows: Sequence[Sequence[str]], numbers: bool = False) -> list[str]:
    """Indented lines with aligned columns. With `numbers`, those after the first are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = (
        "  ".join(
            f"{cell:{'>' if numbers and i else '<'}{width}}"
            for i, (cell, width) in enumerate(zip(row, widths))
        )
        for row in rows
    )
    return [printable(f"  {line}".rstrip()) for line in lines]
