"""Tables of text, for summaries."""

from collections.abc import Sequence


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """The lines of a ruled table."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) + 4 for column in zip(*cells)]
    title, *body = ("".join(cell.center(width) for cell, width in zip(row, widths)).rstrip() for row in cells)
    return ["-" * sum(widths), title, "=" * sum(widths), *body, "=" * sum(widths)]
