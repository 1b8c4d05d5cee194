"""Layers that make their own weights: PReLU, the bilinear product and noise-contrastive estimation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..._core import unique_name
from ..._core.checks import check_choice, check_dtype, check_type
from ..._core.dtype import FLOAT
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.initializer import Assign, Constant
from ...nn.named_activation import activate
from ...nn.parameters import make_parameter
from .dense import look_up

__all__ = ["bilinear_tensor_product", "nce", "prelu", "sparse_embedding"]

SAMPLERS = ("uniform", "log_uniform", "custom_dist")


def _float_type(x: Tensor, name: str) -> Any:
    check_type(x, name, Tensor)
    return check_dtype(x.dtype, name, FLOAT)


def prelu(
    x: Tensor, mode: str, param_attr: Any = None, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """`mode` says what shares a slope: "all" elements, each "channel", or each "element" of a sample."""
    dtype = _float_type(x, "x")
    check_choice(mode, "mode", ("all", "channel", "element"))
    shape = [1, *x.shape[1:]] if mode == "element" else [1]
    layout = "NCHW"
    if mode == "channel":
        check_choice(data_format, "data_format", ("NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC"))
        assert x.ndim >= 2, "x must have 2 or more dimensions in the mode 'channel'."
        layout = "NCHW" if data_format[1] == "C" else "NHWC"
        shape = [1, x.shape[1], 1, 1] if layout == "NCHW" else [1, 1, 1, x.shape[-1]]
    slope = make_parameter(
        name or unique_name.generate("prelu"), param_attr, shape, dtype, False, Constant(0.25)
    )
    return ops.prelu(x, slope, mode=mode, data_format=layout)


def bilinear_tensor_product(
    x: Tensor,
    y: Tensor,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
) -> Tensor:
    """Column `i` is `x W[i] y + b[i]`, for each row."""
    dtype, owner = _float_type(x, "x"), name or unique_name.generate("bilinear_tensor_product")
    if x.ndim != 2 or y.ndim != 2:
        raise ValueError(f"x and y must be matrices, not {list(x.shape)} and {list(y.shape)}.")
    weight = make_parameter(owner, param_attr, [size, x.shape[1], y.shape[1]], dtype)
    bias = make_parameter(owner, bias_attr, [1, size], dtype, is_bias=True)
    return activate(ops.bilinear_tensor_product(x, y, weight, bias), act)


def nce(
    input: Tensor,
    label: Tensor,
    num_total_classes: int,
    sample_weight: Tensor | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    num_neg_samples: int | None = None,
    name: str | None = None,
    sampler: str = "uniform",
    custom_dist: Sequence[float] | None = None,
    seed: int = 0,
    is_sparse: bool = False,
) -> Tensor:
    """The loss of telling each label from `num_neg_samples` (10) classes that `sampler` draws."""
    dtype, owner = _float_type(input, "input"), name or unique_name.generate("nce")
    check_type(label, "label", Tensor)
    check_dtype(label.dtype, "label", {torch.int64})
    check_choice(sampler, "sampler", SAMPLERS)
    if input.ndim != 2:
        raise ValueError(f"input must be a matrix, not {list(input.shape)}.")
    weight = make_parameter(owner, param_attr, [num_total_classes, input.shape[1]], dtype)
    bias = make_parameter(owner, bias_attr, [num_total_classes, 1], dtype, is_bias=True)
    chances = None
    if sampler == "custom_dist":
        assert custom_dist is not None, "The sampler 'custom_dist' needs custom_dist."
        values = np.asarray(custom_dist, "float32")
        chances = make_parameter(owner, None, values.shape, "float32", False, Assign(values))
        chances.stop_gradient = True
    count = 10 if num_neg_samples is None else int(num_neg_samples)
    cost, *_ = ops.nce(
        *(input, label, weight, bias, sample_weight, chances),
        num_total_classes=int(num_total_classes),
        num_neg_samples=count,
        sampler=SAMPLERS.index(sampler),
        seed=seed,
        is_sparse=is_sparse,
    )
    return ops.scale(cost, scale=1 / (count + 1))


def sparse_embedding(
    input: Tensor,
    size: Sequence[int],
    padding_idx: int | None = None,
    is_test: bool = False,
    entry: Any = None,
    table_class: str = "MemorySparseTable",
    param_attr: Any = None,
    dtype: Any = "float32",
    slot: int | None = None,
) -> Tensor:
    """A table that a parameter-server job splits among its workers. Each id must be below `size[0]`."""
    check_choice(table_class, "table_class", ("CommonSparseTable", "SSDSparseTable", "MemorySparseTable"))
    if entry is not None:
        raise NotImplementedError("sparse_embedding does not support entry: every row exists from the start.")
    return look_up("lookup_table", input, size, True, padding_idx, param_attr, dtype)
