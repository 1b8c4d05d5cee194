"""The kernels of the sequence ops."""

from ..native import Array, native


@native
def first_greatest(x: Array, starts: Array, lengths: Array, best: Array, rows: Array) -> None:
    """Writes each sequence's greatest values, and the first rows that hold them. An empty one is left alone."""
    for n in range(len(starts)):
        for r in range(max(starts[n], 0), starts[n] + lengths[n]):
            is_first = r == starts[n]
            for j in range(x.shape[1]):
                value, most, row = x[r, j], best[n, j], rows[n, j]
                wins = is_first | (value > most) | (value != value)
                best[n, j], rows[n, j] = value if wins else most, r if wins else row
