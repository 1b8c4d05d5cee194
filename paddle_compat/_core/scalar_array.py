"""One-element arrays that `float` and `int` take. NumPy refuses those with an axis from 2.4 on.

Paddle's losses and metrics had shape `[1]`, and its programs read them with `float(loss.numpy())`.
"""

from typing import Any, SupportsIndex

import numpy as np

NUMPY_REFUSES = np.lib.NumpyVersion(np.__version__) >= "2.4.0.dev0"


class ScalarArray(np.ndarray):
    """It prints and pickles as a plain array. So that `float(total / n)` works, arithmetic keeps the class."""

    def _element(self) -> Any:
        plain = np.asarray(self)
        return plain.reshape(()) if plain.size == 1 else plain

    def __float__(self) -> float:
        return float(self._element())

    def __int__(self) -> int:
        return int(self._element())

    def __complex__(self) -> complex:
        return complex(self._element())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        if array is self:
            return self
        plain = np.asarray(array)
        if plain.ndim == 0:
            return plain[()]
        return plain.view(ScalarArray) if plain.size == 1 else plain

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()

    def __reduce_ex__(self, protocol: SupportsIndex, /) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


def convertible(array: np.ndarray) -> np.ndarray:
    """The array as a program gets it. It stays plain unless `float` would refuse its one element."""
    return array.view(ScalarArray) if NUMPY_REFUSES and array.size == 1 and array.ndim else array
