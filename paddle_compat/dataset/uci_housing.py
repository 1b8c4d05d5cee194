"""Boston house prices: 13 features, centred and divided by their ranges, and a price."""

import numpy as np

from ..reader import Reader
from ._archives import located

__all__ = ["test", "train"]

URL = "http://paddlemodels.bj.bcebos.com/uci_housing/housing.data"
feature_names = "CRIM ZN INDUS CHAS NOX RM AGE DIS RAD TAX PTRATIO B LSTAT".split()


def _reader(part: int) -> Reader:
    table = np.fromfile(located(URL, "uci_housing"), sep=" ").reshape(-1, len(feature_names) + 1)
    features = table[:, :-1]
    features[:] = (features - features.mean(0)) / np.ptp(features, axis=0)
    rows = np.split(table, [int(0.8 * len(table))])[part]
    return lambda: ((row[:-1], row[-1:]) for row in rows)


def train() -> Reader:
    return _reader(0)


def test() -> Reader:
    return _reader(1)
