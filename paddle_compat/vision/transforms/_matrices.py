"""Maps from a pixel of a warped image back to its source, as 3 x 3 matrices on (x, y, 1)."""

import math
from collections.abc import Sequence

import numpy as np


def shift(x: float, y: float) -> np.ndarray:
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def inverse_affine(
    center: Sequence[float],
    angle: float,
    translate: Sequence[float] = (0, 0),
    scale: float = 1.0,
    shear: Sequence[float] = (0, 0),
) -> np.ndarray:
    """Undoes a shear, a clockwise rotation and a scaling about `center`, and then a translation."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    slope_x, slope_y = (math.tan(math.radians(degrees)) for degrees in shear)
    unshear = np.array([[1, slope_x], [0, 1]]) @ np.array([[1, 0], [slope_y, 1]])
    linear = np.eye(3)
    linear[:2, :2] = unshear @ np.array([[cos, sin], [-sin, cos]]) / scale
    return shift(*center) @ linear @ shift(-center[0] - translate[0], -center[1] - translate[1])


def inverse_perspective(
    startpoints: Sequence[Sequence[float]], endpoints: Sequence[Sequence[float]]
) -> np.ndarray:
    rows = []
    for (u, v), (x, y) in zip(startpoints, endpoints):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    solution = np.linalg.lstsq(np.array(rows, float), np.array(startpoints, float).reshape(8), rcond=None)[0]
    return np.append(solution, 1).reshape(3, 3)


def bounding_size(matrix: np.ndarray, width: int, height: int) -> tuple[int, int]:
    """The width and height of the whole pixels that the image's corners span under `matrix`."""
    corners = (matrix @ [[0, width, width, 0], [0, 0, height, height], [1, 1, 1, 1]])[:2].round(9)
    across, down = np.ceil(corners.max(1)) - np.floor(corners.min(1))
    return int(across), int(down)
