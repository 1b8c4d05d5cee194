"""The losses of 1.x dygraph. A reduced loss has the shape `[1]`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import nn
from ...._core.checks import check_choice
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn.initializer import Assign
from ....static.nn.learned import SAMPLERS
from ...layers._families import FLOATS, INDICES, expect
from ...legacy import legacy

__all__ = ["NCE", "BCELoss", "L1Loss", "MSELoss", "NLLLoss"]


class MSELoss(nn.MSELoss):
    forward = legacy(nn.MSELoss.forward)


class L1Loss(nn.L1Loss):
    forward = legacy(nn.L1Loss.forward)


class BCELoss(nn.BCELoss):
    forward = legacy(nn.BCELoss.forward)


class NLLLoss(nn.NLLLoss):
    def __init__(
        self, weight: Tensor | None = None, reduction: str = "mean", ignore_index: int = -100
    ) -> None:
        super().__init__(weight=weight, ignore_index=ignore_index, reduction=reduction)

    forward = legacy(nn.NLLLoss.forward)


class NCE(nn.Layer):
    """The loss of telling each label from `num_neg_samples` (10) classes that `sampler` draws."""

    def __init__(
        self,
        num_total_classes: int,
        dim: int,
        sample_weight: Tensor | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        num_neg_samples: int | None = None,
        sampler: str = "uniform",
        custom_dist: Sequence[float] | None = None,
        seed: int = 0,
        is_sparse: bool = False,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        check_choice(sampler, "sampler", SAMPLERS)
        chances = None
        if sampler == "custom_dist":
            assert custom_dist is not None, "The sampler 'custom_dist' needs custom_dist."
            values = np.asarray(custom_dist, "float32")
            chances = self.create_parameter(values.shape, None, "float32", False, Assign(values))
            chances.stop_gradient = True
        # In a tuple, these stay out of the state dict.
        self._sampling = sample_weight, chances
        self._attrs: dict[str, Any] = {
            "num_total_classes": int(num_total_classes),
            "num_neg_samples": 10 if num_neg_samples is None else int(num_neg_samples),
            "sampler": SAMPLERS.index(sampler),
            "seed": seed,
            "is_sparse": is_sparse,
        }
        self.weight = self.create_parameter([num_total_classes, dim], param_attr, dtype)
        self.bias = self.create_parameter([num_total_classes, 1], bias_attr or False, dtype, is_bias=True)

    @legacy
    def forward(self, input: Tensor, label: Tensor, sample_weight: Tensor | None = None) -> Tensor:
        expect(FLOATS, input=input)
        expect(INDICES, label=label)
        weights = self._sampling[0] if sample_weight is None else sample_weight
        cost, *_ = ops.nce(input, label, self.weight, self.bias, weights, self._sampling[1], **self._attrs)
        return ops.scale(cost, scale=1 / (self._attrs["num_neg_samples"] + 1))
