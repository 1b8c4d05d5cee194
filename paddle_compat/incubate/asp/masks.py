"""Masks of n in every m values: along rows, or along both the rows and columns of m by m tiles."""

from enum import Enum
from functools import cache
from itertools import combinations, product

import numpy as np

__all__ = [
    "CheckMethod",
    "MaskAlgo",
    "calculate_density",
    "check_mask_1d",
    "check_mask_2d",
    "check_sparsity",
    "create_mask",
    "get_mask_1d",
    "get_mask_2d_best",
    "get_mask_2d_greedy",
]


class MaskAlgo(Enum):
    MASK_1D = "get_mask_1d"
    MASK_2D_GREEDY = "get_mask_2d_greedy"
    MASK_2D_BEST = "get_mask_2d_best"


class CheckMethod(Enum):
    CHECK_1D = "check_mask_1d"
    CHECK_2D = "check_mask_2d"

    @staticmethod
    def get_checking_method(mask_algo: MaskAlgo) -> "CheckMethod":
        return CheckMethod.CHECK_1D if MaskAlgo(mask_algo) is MaskAlgo.MASK_1D else CheckMethod.CHECK_2D


def calculate_density(x: np.ndarray) -> float:
    return np.count_nonzero(x) / np.asarray(x).size


def _tiles(mat: np.ndarray, height: int, width: int) -> np.ndarray:
    """The matrix, padded with zeros, as a grid of tiles."""
    if mat.ndim != 2:
        raise AssertionError(f"A mask is for a matrix, not for {mat.ndim} dimensions.")
    padded = np.pad(mat, [(0, -mat.shape[0] % height), (0, -mat.shape[1] % width)])
    return padded.reshape(len(padded) // height, height, -1, width).swapaxes(1, 2)


def _joined(tiles: np.ndarray, like: np.ndarray) -> np.ndarray:
    whole = tiles.swapaxes(1, 2).reshape(tiles.shape[0] * tiles.shape[2], -1)
    return whole[: like.shape[0], : like.shape[1]]


def get_mask_1d(mat: np.ndarray, n: int, m: int) -> np.ndarray:
    """Zeros at the `n` smallest magnitudes of each `m`."""
    tiles = np.abs(_tiles(mat, 1, m))
    mask = np.ones(tiles.shape, mat.dtype)
    np.put_along_axis(mask, tiles.argsort(kind="stable")[..., :n], 0, -1)
    return _joined(mask, mat)


def get_mask_2d_greedy(mat: np.ndarray, n: int, m: int) -> np.ndarray:
    """Each tile keeps its magnitudes from the largest down, while their row and column have fewer than `n`."""
    tiles = np.abs(_tiles(mat, m, m))
    mask = np.zeros((tiles.size // m**2, m, m))
    each, (in_row, in_column) = np.arange(len(mask)), np.zeros((2, len(mask), m))
    for positions in tiles.reshape(-1, m * m).argsort(kind="stable").T[::-1]:
        row, column = np.divmod(positions, m)
        mask[each, row, column] = kept = (in_row[each, row] < n) & (in_column[each, column] < n)
        in_row[each, row] += kept
        in_column[each, column] += kept
    return _joined(mask.reshape(tiles.shape), mat)


@cache
def _patterns(n: int, m: int) -> np.ndarray:
    """Every tile with `n` ones in each row and column."""
    rows = [np.isin(range(m), ones) for ones in combinations(range(m), n)]
    if len(rows) ** m > 10**6:
        raise ValueError(f"There are too many patterns of {n} in {m} to try. Use the greedy mask.")
    tiles = np.array(list(product(rows, repeat=m)), "float64")
    return tiles[(tiles.sum(1) == n).all(1)]


def get_mask_2d_best(mat: np.ndarray, n: int, m: int) -> np.ndarray:
    """The pattern that keeps the largest sum. As in Paddle, that is of the values and not of their magnitudes."""
    tiles, patterns = _tiles(mat, m, m), _patterns(n, m)
    return _joined(patterns[np.tensordot(tiles, patterns, ((2, 3), (1, 2))).argmax(-1)], mat)


def check_mask_1d(mat: np.ndarray, n: int, m: int) -> bool:
    return bool((np.count_nonzero(_tiles(np.atleast_2d(mat), 1, m), -1) <= m - n).all())


def check_mask_2d(mat: np.ndarray, n: int, m: int) -> bool:
    """A tile passes if its rows do, or if its columns do."""
    rows, columns = ((np.count_nonzero(_tiles(mat, m, m), axis) <= m - n).all(-1) for axis in (3, 2))
    return bool((rows | columns).all())


def _groups_last(tensor: np.ndarray) -> np.ndarray:
    """Its own inverse. A transposed filter's groups run along its input channels."""
    if not 1 <= tensor.ndim <= 4:
        raise ValueError(f"A mask is for 1 to 4 dimensions, not {tensor.ndim}.")
    return tensor.swapaxes(2, 3) if tensor.ndim == 4 else tensor


def create_mask(
    tensor: np.ndarray, func_name: MaskAlgo = MaskAlgo.MASK_1D, n: int = 2, m: int = 4
) -> np.ndarray:
    x = _groups_last(tensor)
    mask = globals()[MaskAlgo(func_name).value](x.reshape(-1, x.shape[-1]), n, m)
    return _groups_last(mask.reshape(x.shape)).astype(tensor.dtype)


def check_sparsity(
    tensor: np.ndarray, func_name: CheckMethod = CheckMethod.CHECK_1D, n: int = 2, m: int = 4
) -> bool:
    x = _groups_last(tensor)
    return bool(globals()[CheckMethod(func_name).value](x.reshape(-1, x.shape[-1]), n, m))
