"""Labelling each token of a sequence: conditional random fields, and greedy CTC decoding."""

from typing import Any

from ..._core import unique_name
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.layer_helper import LayerHelper
from ...nn.parameters import ParamAttr, make_parameter
from ..legacy import legacy
from .recurrent import check_floats

__all__ = ["crf_decoding", "ctc_greedy_decoder", "linear_chain_crf"]


@legacy
def linear_chain_crf(
    input: Tensor, label: Tensor, param_attr: Any = None, length: Tensor | None = None
) -> Tensor:
    """The negative log likelihood of each sequence's tags. With `length`, the input is padded."""
    check_floats(input=input)
    tags = input.shape[-1]
    moves = make_parameter(
        unique_name.generate("linear_chain_crf"), param_attr, [tags + 2, tags], input.dtype
    )
    return ops.linear_chain_crf(input, moves, label, length)[-1]


@legacy
def crf_decoding(
    input: Tensor, param_attr: Any, label: Tensor | None = None, length: Tensor | None = None
) -> Tensor:
    """The best tags under the transitions that `param_attr` names or, given labels, 1 where they are right."""
    check_floats(input=input)
    moves = LayerHelper("crf_decoding").get_parameter(ParamAttr._to_attr(param_attr).name)
    return ops.crf_decoding(input, moves, label, length)


@legacy
def ctc_greedy_decoder(
    input: Tensor,
    blank: int,
    input_length: Tensor | None = None,
    padding_value: int = 0,
    name: str | None = None,
) -> Any:
    """Each step's likeliest class, without repeats and blanks. For padded input, the lengths too."""
    check_floats(input=input)
    best = ops.top_k(input, k=1)[1]
    if input_length is None:
        return ops.ctc_align(best, blank=blank)[0]
    return ops.ctc_align(best.squeeze(2), input_length, blank=blank, padding_value=padding_value)
