"""Layers on ids, embeddings and their sparse gradients."""

from ..._core.checks import check_type
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.clip import get_tensor_from_selected_rows as get_tensor_from_selected_rows
from ...nn.clip import merge_selected_rows as merge_selected_rows
from ...static.nn import dense
from ..legacy import legacy
from ._families import FLOATS, INDICES, expect

__all__ = """add_position_encoding continuous_value_model filter_by_instag get_tensor_from_selected_rows hash
    merge_selected_rows""".split()


@legacy
def add_position_encoding(input: Tensor, alpha: float, beta: float, name: str | None = None) -> Tensor:
    """`alpha * input + beta * encoding`, with the Transformer's sines and cosines."""
    expect(FLOATS, input=input)
    return ops.add_position_encoding(input, alpha=alpha, beta=beta)


@legacy
def hash(input: Tensor, hash_size: int, num_hash: int = 1, name: str | None = None) -> Tensor:
    """`num_hash` xxHash values of each row, modulo `hash_size`."""
    expect(INDICES, input=input)
    check_type(hash_size, "hash_size", int)
    check_type(num_hash, "num_hash", int)
    return ops.hash(input, num_hash=num_hash, mod_by=hash_size)


continuous_value_model = legacy(dense.continuous_value_model)


@legacy
def filter_by_instag(
    ins: Tensor, ins_tag: Tensor, filter_tag: Tensor, is_lod: bool, out_val_if_empty: int = 0
) -> list[Tensor]:
    """The samples that have one of the tags in `filter_tag`, and a loss weight for each."""
    return [
        *ops.filter_by_instag(ins, ins_tag, filter_tag, is_lod=is_lod, out_val_if_empty=out_val_if_empty)[:2]
    ]
