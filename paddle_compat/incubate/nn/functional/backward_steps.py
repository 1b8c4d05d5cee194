"""Gradients that a training loop computes by hand, to save memory."""

from .... import tensor as T
from ...._core.tensor import Tensor
from ....nn import functional as F

__all__ = ["cross_entropy_with_softmax_bwd_w_downcast", "embedding_grad_add_to_"]


def cross_entropy_with_softmax_bwd_w_downcast(
    label: Tensor, softmax: Tensor, loss_grad: Tensor, name: str | None = None
) -> Tensor:
    """The logits' gradient, in bfloat16. A label of -100 is ignored."""
    rows = [*softmax.shape[:-1], 1]
    label = T.reshape(label, rows)
    chosen = F.one_hot(T.clip(label[..., 0], min=0), softmax.shape[-1])
    weight = T.reshape(loss_grad, rows) * (label != -100).astype(loss_grad.dtype)
    return ((softmax - chosen) * weight).astype("bfloat16")


def embedding_grad_add_to_(
    token_indices: Tensor, main_grad_: Tensor, out_grad: Tensor, name: str | None = None
) -> Tensor:
    """Add each token's gradient to its row of `main_grad_`."""
    rows = T.reshape(out_grad, [-1, main_grad_.shape[-1]]).astype(main_grad_.dtype)
    return T.index_add_(main_grad_, T.flatten(token_indices), 0, rows)
