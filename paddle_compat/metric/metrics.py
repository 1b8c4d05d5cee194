"""Scores that accumulate over batches, in NumPy."""

import abc
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import tensor
from .._core.checks import check_type
from .._core.tensor import Tensor

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall"]


class Metric(abc.ABC):
    """`update` receives what `compute` returns. `compute` is made of ops, so it can be part of a program."""

    @abc.abstractmethod
    def reset(self) -> None: ...

    @abc.abstractmethod
    def update(self, *args: Any) -> Any: ...

    @abc.abstractmethod
    def accumulate(self) -> Any: ...

    @abc.abstractmethod
    def name(self) -> Any: ...

    def compute(self, *args: Any) -> Any:
        return args


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def _array(value: Any, name: str) -> np.ndarray:
    check_type(value, name, (Tensor, np.ndarray, np.generic))
    return np.asarray(value)


class Accuracy(Metric):
    total: list[float]
    count: list[int]

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        self.topk, self.maxk = topk, max(topk)
        name = name or "acc"
        self._name = [name] if self.maxk == 1 else [f"{name}_top{k}" for k in topk]
        self.reset()

    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        """For each of the `maxk` best classes, 1 if it is the label. A label is an index or one-hot."""
        best = tensor.slice(tensor.argsort(pred, descending=True), [pred.ndim - 1], [0], [self.maxk])
        if label.ndim == 1 or (
            label.ndim == 2 and label.shape[1] == 1
        ):  # A program may be fed [n] for [n, 1].
            label = tensor.reshape(label, [-1, 1])
        elif label.shape[-1] != 1:
            label = tensor.argmax(label, axis=-1, keepdim=True)
        return tensor.cast(tensor.equal(best, tensor.cast(label, "int64")), "float32")

    def _one_or_all(self, scores: list[float]) -> Any:
        return scores[0] if len(self.topk) == 1 else scores

    def update(self, correct: Any, *args: Any) -> Any:
        correct = np.asarray(correct)
        samples = math.prod(correct.shape[:-1])
        hits = [float(correct[..., :k].sum()) for k in self.topk]
        self.total = [total + new for total, new in zip(self.total, hits)]
        self.count = [count + samples for count in self.count]
        return self._one_or_all([_share(new, samples) for new in hits])

    def reset(self) -> None:
        self.total = [0.0] * len(self.topk)
        self.count = [0] * len(self.topk)

    def accumulate(self) -> Any:
        return self._one_or_all(list(map(_share, self.total, self.count)))

    def name(self) -> list[str]:
        return self._name


class _Named(Metric):
    def __init__(self, name: str) -> None:
        self._name = name
        self.reset()

    def name(self) -> str:
        return self._name


class Precision(_Named):
    """Of the samples that score 0.5 or more, the share with the label 1."""

    def __init__(self, name: str = "precision") -> None:
        super().__init__(name)

    def update(self, preds: Any, labels: Any) -> None:
        chosen = _array(labels, "labels").reshape(-1)[np.floor(_array(preds, "preds").reshape(-1) + 0.5) == 1]
        self.tp += int((chosen == 1).sum())
        self.fp += int((chosen != 1).sum())

    def reset(self) -> None:
        self.tp: int = 0
        self.fp: int = 0

    def accumulate(self) -> float:
        return _share(self.tp, self.tp + self.fp)


class Recall(_Named):
    """Of the samples with the label 1, the share that score more than 0.5."""

    def __init__(self, name: str = "recall") -> None:
        super().__init__(name)

    def update(self, preds: Any, labels: Any) -> None:
        found = np.rint(_array(preds, "preds").reshape(-1))[_array(labels, "labels").reshape(-1) == 1]
        self.tp += int((found == 1).sum())
        self.fn += int((found != 1).sum())

    def reset(self) -> None:
        self.tp: int = 0
        self.fn: int = 0

    def accumulate(self) -> float:
        return _share(self.tp, self.tp + self.fn)


class Auc(_Named):
    """The area under the ROC curve. Column 1 of `preds` is the probability of the label 1."""

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        self._curve = curve  # Paddle computes the ROC area for any.
        self._num_thresholds = num_thresholds
        super().__init__(name)

    def update(self, preds: Any, labels: Any) -> None:
        positive = _array(labels, "labels").reshape(-1) != 0
        buckets = (_array(preds, "preds")[:, 1].astype("float64") * self._num_thresholds).astype("int64")
        if ((buckets < 0) | (buckets > self._num_thresholds)).any():
            raise ValueError("preds must be probabilities, between 0 and 1.")
        self._stat_pos += np.bincount(buckets[positive], minlength=self._num_thresholds + 1)
        self._stat_neg += np.bincount(buckets[~positive], minlength=self._num_thresholds + 1)

    def reset(self) -> None:
        self._stat_pos: np.ndarray = np.zeros(self._num_thresholds + 1)
        self._stat_neg: np.ndarray = np.zeros(self._num_thresholds + 1)

    def accumulate(self) -> float:
        positives, negatives = self._stat_pos, self._stat_neg
        above = positives.sum() - positives.cumsum() + positives / 2
        return _share((above * negatives).sum(), positives.sum() * negatives.sum())
