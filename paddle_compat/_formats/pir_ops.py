"""How the ops of Paddle 3's programs, whose operands have no names, map to the op table."""

from typing import Any, NamedTuple

from .._core.argument_order import KERNEL_TYPES
from .._core.op_table import Op
from .._ops import load_all

#: `names: operands > results`. An operand is a slot, `.attribute` or `-` for one that isn't used.
#: Results are the entry's outputs in order, unless they are given. An op of X, or of X and Y, needs no row.
_ROWS = """
    arange: Start End Step
    argmax argmin: X .axis
    array_read: X I
    array_write: Array X I
    assign_out: X -
    assign_value: -
    batch_norm sync_batch_norm: X Mean Variance Scale Bias
    bicubic_interp bilinear_interp linear_interp nearest_interp trilinear_interp: X .out_size .size_list .scale
    mv: X Vec
    box_coder: PriorBox PriorBoxVar TargetBox
    clip: X .min .max
    concat cumsum split_with_num: X .axis
    conv2d conv3d depthwise_conv2d conv3d_transpose: Input Filter
    conv2d_transpose depthwise_conv2d_transpose: Input Filter .output_size
    cross_entropy_with_softmax: Logits Label > Softmax Loss
    deformable_conv: Input Offset Filter Mask
    distribute_fpn_proposals: FpnRois RoisNum
    dropout: X Seed .dropout_prob
    embedding: Ids W
    empty gaussian randint: .shape
    expand reshape: X .shape
    eye: .num_rows .num_columns
    full_like: X .value
    full_with_tensor: .value .shape
    gather: X Index .axis
    gather_nd index_sample index_select: X Index
    generate_proposals: Scores BboxDeltas ImShape Anchors Variances
    grid_sample: X Grid
    group_norm instance_norm layer_norm: X Scale Bias
    index_put: x indices value
    lerp: X Y Weight
    linspace: Start Stop Num
    masked_select: X Mask
    matrix_nms: BBoxes Scores
    max mean min prod sum: X .dim
    multiclass_nms3: BBoxes Scores RoisNum
    one_hot: X .depth
    pad3d: X .paddings
    pad: X .pad_value
    pool2d: X .ksize
    prelu: X Alpha
    prior_box: Input Image
    put_along_axis: Input Index Value
    rnn: Input PreState WeightList SequenceLength - > Out - State
    roi_align roi_pool: X ROIs RoisNum
    roll: X .shifts
    scale: X .scale
    scatter: X Ids Updates
    scatter_nd_add: X Index Updates
    set_value: Input .starts .ends .steps
    set_value_with_tensor: Input ValueTensor .starts .ends .steps
    slice: Input .starts .ends
    split: X .sections .axis
    squeeze unsqueeze: X .axes
    strided_slice: Input .starts .ends .strides
    take_along_axis: Input Index
    tile: X .repeat_times
    topk: X .k
    uniform: .shape .min .max
    where: Condition X Y
    yolo_box: X ImgSize
"""
_TYPES = KERNEL_TYPES | {
    "array_length": "lod_array_length",
    "array_read": "read_from_array",
    "array_to_tensor": "tensor_array_to_tensor",
    "array_write": "write_to_array",
    "assign_out": "assign",
    "full_int_array": "assign_value",
    "full_with_tensor": "fill_constant",
    "memcpy": "assign",
    "memcpy_d2h": "assign",
    "memcpy_h2d": "assign",
    "set_value_with_tensor": "set_value",
    "shape64": "shape",
    "share_data": "assign",
}
_FIXED: dict[str, dict[str, Any]] = {
    "round": {"halves_to_even": True},
    "tril": {"lower": True},
    "triu": {"lower": False},
}
#: The names that an attribute may have in the op table, where the op has none of its own name.
_ALIASES = {
    "alpha": "threshold",
    "axis": "dim axes dims",
    "data_format": "data_layout",
    "dtype": "out_dtype",
    "keepdim": "keep_dim keepdims",
    "kernel_size": "ksize",
    "lambda": "threshold",
    "mode": "dropout_implementation",
    "negative_slope": "alpha",
    "pad_value": "value",
    "perm": "axis",
    "reduce": "Reduce",
    "include_self": "Include_self",
    "sparse": "is_sparse",
    "threshold": "lambda",
    "transpose_x": "trans_x",
    "transpose_y": "trans_y",
    "value": "values step",
    "y": "factor",
}
#: Attributes that label an op, or repeat what its operands say.
_LABELS = frozenset(
    """struct_name place dst_place_type stop_gradient persistable trainable op_callstack op_role op_namescope
    op_device chunk_id origin_id stable output_size dtype""".split()
)


class Mapping(NamedTuple):
    entry: Op
    operands: list[str]
    results: list[str]
    fixed: dict[str, Any]


_ORDERS = {
    name: order
    for row in _ROWS.strip().splitlines()
    for names, order in [row.split(":")]
    for name in names.split()
}


def mapping(name: str, operand_count: int) -> Mapping | None:
    """None if we lack the op, or can't be sure which operand is which."""
    entry = load_all().get(_TYPES.get(name, name))
    if entry is None:
        return None
    slots = [slot.name for slot in entry.inputs][:operand_count]
    if name in _ORDERS and operand_count:
        operands, _, results = (part.split() for part in _ORDERS[name].partition(">"))
    elif operand_count < 2 or slots == ["X", "Y"]:
        operands, results = slots, []
    else:
        return None
    if len(operands) != operand_count:
        return None
    return Mapping(entry, operands, results or [slot.name for slot in entry.outputs], _FIXED.get(name, {}))


def attribute_name(entry: Op, name: str) -> str | None:
    """Our name for an attribute, "" if it can be left out, or None if we lack it."""
    for candidate in (name, name.capitalize(), *_ALIASES.get(name, "").split()):
        if candidate in entry.attrs:
            return candidate
    return "" if name in _LABELS or name in entry.ignores else None
