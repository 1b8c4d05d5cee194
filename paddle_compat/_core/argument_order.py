"""The order in which Paddle passes an op's inputs and attributes to a Python function."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

#: Kernels whose op has another name.
KERNEL_TYPES = dict(
    pair.split("=")
    for pair in """add=elementwise_add add_n=sum all=reduce_all amax=reduce_amax amin=reduce_amin any=reduce_any
    arange=range argmax=arg_max argmin=arg_min bicubic_interp=bicubic_interp_v2 bilinear=bilinear_tensor_product
    bilinear_interp=bilinear_interp_v2 crop=crop_tensor cross_entropy_with_softmax=softmax_with_cross_entropy
    det=determinant diag=diag_v2 divide=elementwise_div embedding=lookup_table_v2 expand=expand_v2
    expand_as=expand_as_v2 flatten=flatten_contiguous_range floor_divide=elementwise_floordiv
    fmax=elementwise_fmax fmin=elementwise_fmin full=fill_constant full_like=fill_any_like
    gaussian=gaussian_random generate_proposals=generate_proposals_v2 grid_sample=grid_sampler
    hardshrink=hard_shrink hardsigmoid=hard_sigmoid hardswish=hard_swish hardtanh=brelu
    heaviside=elementwise_heaviside hsigmoid_loss=hierarchical_sigmoid isfinite=isfinite_v2 isinf=isinf_v2
    isnan=isnan_v2 linear_interp=linear_interp_v2 matmul=matmul_v2 max=reduce_max maximum=elementwise_max
    mean=reduce_mean mean_all=mean min=reduce_min minimum=elementwise_min multiply=elementwise_mul
    nearest_interp=nearest_interp_v2 nonzero=where_index numel=size one_hot=one_hot_v2 ones=fill_constant
    ones_like=fill_any_like prod=reduce_prod remainder=elementwise_mod reshape=reshape2 slogdet=slogdeterminant
    split_with_num=split squeeze=squeeze2 subtract=elementwise_sub sum=reduce_sum topk=top_k_v2
    transpose=transpose2 tril=tril_triu trilinear_interp=trilinear_interp_v2 triu=tril_triu
    uniform=uniform_random unsqueeze=unsqueeze2 yolo_loss=yolov3_loss zeros=fill_constant
    zeros_like=fill_any_like""".split()
)


class ArgumentOrder(NamedTuple):
    inputs: list[str]
    attrs: list[str]
    outputs: list[str]


def parse_order(text: str) -> ArgumentOrder:
    """From `X Y | axis | Out`."""
    return ArgumentOrder(*map(str.split, text.split("|")))


@cache
def _rows(file: str) -> dict[str, list[tuple[str, ArgumentOrder]]]:
    rows: dict[str, list[tuple[str, ArgumentOrder]]] = {}
    for line in Path(__file__).with_name(file).read_text().splitlines()[1:]:
        head, _, order = line.partition(":")
        type, _, condition = head.partition(" if ")
        rows.setdefault(type, []).append((condition, parse_order(order)))
    return rows


def argument_order(type: str, holds: Callable[[str], bool]) -> ArgumentOrder | None:
    """The order for an op, if it has one.

    `holds` says whether a row's condition is met: an input is given, an attribute is set, or the caller is
    "old", which means written for a release before 2.5.
    """
    rows = _rows("argument_order.txt").get(type, ())
    return next((order for condition, order in rows if not condition or holds(condition)), None)


def legacy_order(type: str) -> tuple[list[str], list[str], list[str]] | None:
    """For `_legacy_C_ops`: the inputs, the outputs that the caller passes or counts, and the results."""
    return next((order for _, order in _rows("legacy_order.txt").get(type, ())), None)
