"""Losses as layers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from .. import tensor as T
from .._core.checks import check_choice
from .._core.tensor import Tensor
from . import functional as F
from .base_layer import Layer
from .function_layer import FunctionLayer
from .functional.classification import adaptive_log_probs
from .functional.reduction import REDUCTIONS

__all__ = [
    "AdaptiveLogSoftmaxWithLoss",
    "BCELoss",
    "BCEWithLogitsLoss",
    "CTCLoss",
    "CosineEmbeddingLoss",
    "CrossEntropyLoss",
    "GaussianNLLLoss",
    "HSigmoidLoss",
    "HingeEmbeddingLoss",
    "KLDivLoss",
    "L1Loss",
    "MSELoss",
    "MarginRankingLoss",
    "MultiLabelMarginLoss",
    "MultiLabelSoftMarginLoss",
    "MultiMarginLoss",
    "NLLLoss",
    "PoissonNLLLoss",
    "RNNTLoss",
    "SmoothL1Loss",
    "SoftMarginLoss",
    "TripletMarginLoss",
    "TripletMarginWithDistanceLoss",
]


class _Loss(FunctionLayer):
    _prefix = ""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        check_choice(self.reduction, "reduction", (*REDUCTIONS, "batchmean"))
        self._check()

    def _check(self) -> None:
        """Refuse bad options."""

    def extra_repr(self) -> str:
        return ""


class CrossEntropyLoss(_Loss, calls=F.cross_entropy): ...


class L1Loss(_Loss, calls=F.l1_loss): ...


class MSELoss(_Loss, calls=F.mse_loss): ...


class NLLLoss(_Loss, calls=F.nll_loss): ...


class BCELoss(_Loss, calls=F.binary_cross_entropy): ...


class BCEWithLogitsLoss(_Loss, calls=F.binary_cross_entropy_with_logits): ...


class CTCLoss(_Loss, calls=F.ctc_loss, options="blank reduction zero_infinity"): ...


class GaussianNLLLoss(_Loss, calls=F.gaussian_nll_loss): ...


class HingeEmbeddingLoss(_Loss, calls=F.hinge_embedding_loss): ...


class KLDivLoss(_Loss, calls=F.kl_div): ...


class MarginRankingLoss(_Loss, calls=F.margin_ranking_loss): ...


class MultiLabelMarginLoss(_Loss, calls=F.multi_label_margin_loss): ...


class MultiLabelSoftMarginLoss(_Loss, calls=F.multi_label_soft_margin_loss): ...


class MultiMarginLoss(_Loss, calls=F.multi_margin_loss): ...


class RNNTLoss(_Loss, calls=F.rnnt_loss): ...


class SmoothL1Loss(_Loss, calls=F.smooth_l1_loss): ...


class SoftMarginLoss(_Loss, calls=F.soft_margin_loss): ...


class TripletMarginLoss(_Loss, calls=F.triplet_margin_loss): ...


class TripletMarginWithDistanceLoss(_Loss, calls=F.triplet_margin_with_distance_loss): ...


class CosineEmbeddingLoss(_Loss, calls=F.cosine_embedding_loss):
    def _check(self) -> None:
        if not -1 <= self.margin <= 1:
            raise ValueError(f"margin must be in [-1, 1], not {self.margin}.")


class PoissonNLLLoss(_Loss, calls=F.poisson_nll_loss):
    def _check(self) -> None:
        if self.epsilon <= 0:
            raise ValueError(f"epsilon must be positive, not {self.epsilon}.")


class HSigmoidLoss(Layer):
    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if num_classes < 2 and not is_custom:
            raise ValueError(f"num_classes must be at least 2, not {num_classes}.")
        self._num_classes, self._is_sparse = num_classes, is_sparse and is_custom
        nodes = num_classes if is_custom else num_classes - 1
        self.weight = self.create_parameter([nodes, feature_size], weight_attr)
        self.bias = self.create_parameter([nodes, 1], bias_attr, is_bias=True)

    def forward(
        self, input: Tensor, label: Tensor, path_table: Tensor | None = None, path_code: Tensor | None = None
    ) -> Tensor:
        return F.hsigmoid_loss(
            input, label, self._num_classes, self.weight, self.bias, path_table, path_code, self._is_sparse
        )


class AdaptiveLogSoftmaxWithLoss(Layer):
    """A softmax whose rarer classes, in clusters between the cutoffs, see fewer features."""

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: Any = None,
        bias_attr: Any = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.in_features, self.n_classes, self.cutoffs = in_features, n_classes, [*cutoffs, n_classes]
        if any(low >= high or int(high) != high for low, high in pairwise([0, *self.cutoffs])):
            raise ValueError(f"cutoffs must be rising integers between 1 and {n_classes - 1}, not {cutoffs}.")
        size = self.cutoffs[0] + len(cutoffs)
        self.head_weight = self.create_parameter([in_features, size], weight_attr)
        self.head_bias = self.create_parameter([size], bias_attr if head_bias else False, is_bias=True)
        self.tail_weights = []
        for i, (low, high) in enumerate(pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**i)
            shapes = [in_features, width], [width, high - low]
            self.tail_weights.append([self.create_parameter(shape, weight_attr) for shape in shapes])

    def forward(self, input: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        return F.adaptive_log_softmax_with_loss(
            input, label, self.head_weight, self.tail_weights, self.cutoffs, self.head_bias
        )

    def log_prob(self, input: Tensor) -> Tensor:
        return adaptive_log_probs(input, self.head_weight, self.tail_weights, self.head_bias)

    def predict(self, input: Tensor) -> Tensor:
        return T.argmax(self.log_prob(input), axis=1)
