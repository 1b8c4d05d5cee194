"""A predictor's fully connected layer on an x86 CPU, with its bias and activation taken in."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import _torch_private as private
from .._core.op_table import op
from ..kernels import onednn_matmul

#: In multiply-adds. With its weight packed, oneDNN is the quicker from here.
_SMALLEST = 1 << 19
#: By oneDNN's names. Each may change its input.
_ACTIVATIONS: dict[str, Callable[..., Tensor]] = {
    "none": lambda x: x,
    "relu": Tensor.relu_,
    "sigmoid": Tensor.sigmoid_,
    "tanh": Tensor.tanh_,
    "hardtanh": Tensor.clamp_,
    "leaky_relu": F.leaky_relu_,
    "swish": F.silu,
    "hardswish": F.hardswish,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
}


def on_blas(
    x: Tensor, weight: Tensor, bias: Tensor | None, activation: str, bounds: Sequence[float]
) -> Tensor:
    """For matrices. It serves the small products, since a call to oneDNN alone takes longer than they do."""
    return _ACTIVATIONS[activation](x.mm(weight) if bias is None else torch.addmm(bias, x, weight), *bounds)


def _packed(weight: Tensor, dtype: torch.dtype) -> Tensor:
    fields = vars(weight)
    if dtype not in fields.setdefault("packed", {}):
        fields["packed"][dtype] = private.onednn_pack_weight(weight.t().to(dtype), None)
    packed: Tensor = fields["packed"][dtype]
    return packed


@op("packed_linear", "Input W Bias? -> Out", differentiable=False)
def packed_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    *,
    leading: int = 0,
    activation: str = "none",
    bounds: Sequence[float] = (),
    bfloat16: bool = False,
) -> Tensor:
    """`activation(x @ weight + bias)`. The rows are along the first `leading` axes of `x`, or all but its last."""
    (inner, columns), kept = weight.shape, x.shape[: leading or -1]
    count = kept.numel()
    if not x.ndim or x.dtype is not torch.float32 or x.numel() != count * inner:
        raise ValueError(f"Expected float32 rows of {inner} elements, not {x.dtype} {list(x.shape)}.")
    rows, work = x if x.ndim == 2 and len(kept) == 1 else x.reshape(count, inner), count * inner * columns
    if work >= _SMALLEST and (bfloat16 or (onednn_matmul.IS_FASTER and count > 1)):
        padded = onednn_matmul.with_rows(rows, onednn_matmul.padded_batch(count, work))
        after = activation.removesuffix("_tanh"), bounds, "tanh" if activation == "gelu_tanh" else "none"
        if bfloat16:
            out = private.onednn_linear(
                padded.bfloat16(), _packed(weight, torch.bfloat16), bias, *after
            ).float()
        else:
            out = private.onednn_linear(padded, _packed(weight, torch.float32), bias, *after)
        out = out if padded is rows else out[:count]
    else:
        out = on_blas(rows, weight, bias, activation, bounds)
    return out if rows is x else out.view(*kept, columns)
