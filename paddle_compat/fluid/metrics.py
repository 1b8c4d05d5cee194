"""Scores that add up over batches. All but DetectionMAP take the NumPy arrays that a run has fetched."""

from copy import deepcopy
from typing import Any

import numpy as np

from .. import metric
from .. import tensor as T
from .._core import unique_name
from .._core.tensor import Tensor
from .._graph.program import Program, program_guard
from .._graph.storage import new_state
from . import layers

__all__ = [
    "Accuracy",
    "Auc",
    "ChunkEvaluator",
    "CompositeMetric",
    "DetectionMAP",
    "EditDistance",
    "MetricBase",
    "Precision",
    "Recall",
]


def _check_arrays(**values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, np.ndarray | np.generic):
            raise ValueError(f"{name} must be a NumPy array, not {type(value).__name__}.")


def _check_numbers(**values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, int | float | np.ndarray | np.generic):
            raise ValueError(f"{name} must be a number or a NumPy array, not {type(value).__name__}.")


def _share(part: Any, whole: Any) -> Any:
    return part / whole if whole else 0.0


class MetricBase:
    """A metric's state is its attributes whose names don't start with an underscore."""

    def __init__(self, name: str | None) -> None:
        self._name = type(self).__name__ if name is None else str(name)

    def __str__(self) -> str:
        return self._name

    def _states(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def reset(self) -> None:
        for name, value in self._states().items():
            if isinstance(value, np.ndarray):
                setattr(self, name, np.zeros_like(value))
            else:
                setattr(self, name, type(value)(0) if isinstance(value, int | float | np.number) else None)

    def get_config(self) -> dict[str, Any]:
        return {"name": self._name, "states": deepcopy(self._states())}

    def update(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define update.")

    def eval(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define eval.")


class CompositeMetric(MetricBase):
    """Several metrics of the same predictions and labels."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self._metrics: list[MetricBase] = []

    def add_metric(self, metric: MetricBase) -> None:
        if not isinstance(metric, MetricBase):
            raise ValueError(f"metric must be a MetricBase, not {type(metric).__name__}.")
        self._metrics.append(metric)

    def update(self, preds: Any, labels: Any) -> None:
        for part in self._metrics:
            part.update(preds, labels)

    def eval(self) -> list[Any]:
        return [part.eval() for part in self._metrics]


def _positives(preds: Any, labels: Any) -> tuple[int, int, int]:
    """How many samples are both predicted and labelled 1, how many only predicted, and how many only labelled."""
    _check_arrays(preds=preds, labels=labels)
    said, true = np.rint(preds).reshape(len(labels)) == 1, labels.reshape(len(labels)) == 1
    return int((said & true).sum()), int((said & ~true).sum()), int((~said & true).sum())


class Precision(MetricBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.tp = self.fp = 0

    def update(self, preds: Any, labels: Any) -> None:
        hits, false_alarms, _ = _positives(preds, labels)
        self.tp, self.fp = self.tp + hits, self.fp + false_alarms

    def eval(self) -> float:
        return _share(self.tp, self.tp + self.fp)


class Recall(MetricBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.tp = self.fn = 0

    def update(self, preds: Any, labels: Any) -> None:
        hits, _, misses = _positives(preds, labels)
        self.tp, self.fn = self.tp + hits, self.fn + misses

    def eval(self) -> float:
        return _share(self.tp, self.tp + self.fn)


class Accuracy(MetricBase):
    """The weighted mean of the batches' accuracies."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.value = self.weight = 0.0

    def update(self, value: Any, weight: Any) -> None:
        _check_numbers(value=value, weight=weight)
        if np.size(weight) != 1 or weight < 0:
            raise ValueError(f"weight must be one number that isn't negative, not {weight}.")
        self.value, self.weight = self.value + value * weight, self.weight + weight

    def eval(self) -> Any:
        if not self.weight:
            raise ValueError("Accuracy has no value before an update.")
        return self.value / self.weight


class ChunkEvaluator(MetricBase):
    """Precision, recall and F1, from the counts that `layers.chunk_eval` gives."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.num_infer_chunks = self.num_label_chunks = self.num_correct_chunks = 0

    def update(self, num_infer_chunks: Any, num_label_chunks: Any, num_correct_chunks: Any) -> None:
        _check_numbers(
            num_infer_chunks=num_infer_chunks,
            num_label_chunks=num_label_chunks,
            num_correct_chunks=num_correct_chunks,
        )
        self.num_infer_chunks += num_infer_chunks
        self.num_label_chunks += num_label_chunks
        self.num_correct_chunks += num_correct_chunks

    def eval(self) -> tuple[Any, Any, Any]:
        correct, found, true = self.num_correct_chunks, self.num_infer_chunks, self.num_label_chunks
        return _share(correct, found), _share(correct, true), _share(2 * correct, found + true)


class EditDistance(MetricBase):
    """The mean distance, and the share of sequences with any error."""

    def __init__(self, name: str | None) -> None:
        super().__init__(name)
        self.total_distance, self.seq_num, self.instance_error = 0.0, 0, 0

    def update(self, distances: Any, seq_num: Any) -> None:
        _check_arrays(distances=distances)
        _check_numbers(seq_num=seq_num)
        self.total_distance += distances.sum()
        self.seq_num += seq_num
        self.instance_error += seq_num - (distances == 0).sum()

    def eval(self) -> tuple[Any, Any]:
        if not self.seq_num:
            raise ValueError("EditDistance has no value before an update.")
        return self.total_distance / self.seq_num, self.instance_error / self.seq_num


class Auc(MetricBase):
    """The area under the ROC curve, from the second column of the predictions. `reset` keeps the counts."""

    def __init__(self, name: str | None, curve: str = "ROC", num_thresholds: int = 4095) -> None:
        super().__init__(name)
        self._area = metric.Auc(curve, num_thresholds)

    def update(self, preds: Any, labels: Any) -> None:
        _check_arrays(preds=preds, labels=labels)
        self._area.update(preds, labels)

    @property
    def _stat_pos(self) -> list[float]:
        return self._area._stat_pos.tolist()

    @property
    def _stat_neg(self) -> list[float]:
        return self._area._stat_neg.tolist()

    def eval(self) -> float:
        return self._area.accumulate()


class DetectionMAP:
    """Adds mean average precision to the program: that of the batch, and that of all runs since `reset`."""

    def __init__(
        self,
        input: Tensor,
        gt_label: Tensor,
        gt_box: Tensor,
        gt_difficult: Tensor | None = None,
        class_num: int | None = None,
        background_label: int = 0,
        overlap_threshold: float = 0.5,
        evaluate_difficult: bool = True,
        ap_version: str = "integral",
    ) -> None:
        if class_num is None:
            raise ValueError("DetectionMAP needs class_num.")
        truth = T.concat(
            [x.astype(gt_box.dtype) for x in (gt_label, gt_difficult, gt_box) if x is not None], 1
        )
        given = input, truth, class_num, background_label, overlap_threshold, evaluate_difficult
        self.has_state, *states = (
            new_state(unique_name.generate(f"map_eval_{name}"), shape, dtype)
            for name, shape, dtype in (
                ("has_state", [1], "int32"),
                ("accum_pos_count", [class_num, 1], "int32"),
                ("accum_true_pos", [0, 2], input.dtype),
                ("accum_false_pos", [0, 2], input.dtype),
            )
        )
        self.cur_map = layers.detection_map(*given, ap_version=ap_version)
        self.accum_map = layers.detection_map(*given, self.has_state, states, states, ap_version)
        layers.fill_constant([1], "int32", 1, out=self.has_state)

    def get_map_var(self) -> tuple[Tensor, Tensor]:
        return self.cur_map, self.accum_map

    def reset(self, executor: Any, reset_program: Program | None = None) -> None:
        program = Program() if reset_program is None else reset_program
        with program_guard(program):
            layers.fill_constant([1], "int32", 0, out=self.has_state)
        executor.run(program)
