"""The tile configurations that the autotuner tries, and how far dW's reduction is split."""

from typing import NamedTuple


class Tiling(NamedTuple):
    m: int
    n: int
    k: int
    warps: int
    stages: int
    tma: bool = False

    @property
    def body(self) -> int:
        """The greatest power of two in `n`. A second product computes the other columns."""
        return 1 << self.n.bit_length() - 1

    def tiles(self, m: int, n: int) -> int:
        return _ceil_div(m, self.m) * _ceil_div(n, self.n)


# The first of each list serves when nothing can be timed, so it fits every GPU that gets the list.
_HALF = (
    Tiling(128, 128, 64, warps=8, stages=3),
    Tiling(128, 64, 32, warps=4, stages=4),
    Tiling(64, 64, 64, warps=4, stages=4),
)
# On Hopper. Widths such as 768 fill its 132 processors far better in 192s than in 256s.
_HALF_WITH_TMA = (
    Tiling(128, 256, 64, warps=8, stages=4, tma=True),
    Tiling(128, 192, 64, warps=8, stages=4, tma=True),
    _HALF[-1],
)
_TF32 = (Tiling(128, 128, 32, warps=8, stages=3), Tiling(64, 64, 32, warps=4, stages=3))
_IEEE = (Tiling(64, 64, 16, warps=4, stages=3),)

# The interpreter's time goes by the number of tiles, not by their size.
INTERPRETER_TILING = Tiling(64, 128, 64, warps=4, stages=1)

_MAX_SPLITS = 32
_MIN_STEPS_PER_SPLIT = 4


def tilings(arithmetic: str, tma: bool) -> list[Tiling]:
    """The configurations for "half", "tf32" or "ieee" arithmetic."""
    return list({"half": _HALF_WITH_TMA if tma else _HALF, "tf32": _TF32, "ieee": _IEEE}[arithmetic])


def split_count(tiling: Tiling, m: int, n: int, k: int, processors: int) -> int:
    """The split of `k` that wastes the least of the last wave of tiles, or 1 if there are many waves."""
    tiles, steps = tiling.tiles(m, n), _ceil_div(k, tiling.k)
    if tiles >= 4 * processors:
        return 1

    def duration(splits: int) -> int:
        # Filling the pipeline and writing a partial tile cost about as much as a few steps.
        return _ceil_div(tiles * splits, processors) * (_ceil_div(steps, splits) + _MIN_STEPS_PER_SPLIT)

    most = max(1, min(_MAX_SPLITS, steps // _MIN_STEPS_PER_SPLIT))
    return min(range(1, most + 1), key=duration)


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)
