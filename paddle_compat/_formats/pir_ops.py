"""How the ops of Paddle 3's programs, whose operands have no names, map to the op table."""

from typing import Any, NamedTuple

from .._core.argument_order import KERNEL_TYPES
from .._core.dtype import VarType
from .._core.op_table import Op
from .._ops import load_all
from .respelling import IMPLIED_IN_3

#: `names: operands > results`. An operand is a slot, `.attribute` or `-` for one that isn't used.
#: Results are the entry's outputs in order, unless they are given. An op of X, or of X and Y, needs no row.
_ROWS = """
    accuracy: Out Indices Label
    addmm baddbmm: Input X Y
    affine_channel: X Scale Bias
    affine_grid: Theta .output_shape
    allclose isclose: Input Other .rtol .atol
    arange: Start End Step
    argmax argmin: X .axis
    array_read slice_array_dense: X I
    array_write: Array X I
    assign_out: X -
    assign_value: -
    atan2: X1 X2
    batch_norm sync_batch_norm: X Mean Variance Scale Bias
    bce_loss: X Label
    bicubic_interp bilinear_interp linear_interp nearest_interp trilinear_interp: X .out_size .size_list .scale
    bilinear: X Y Weight Bias
    bincount: X Weights .minlength
    box_clip: Input ImInfo
    box_coder: PriorBox PriorBoxVar TargetBox
    clip: X .min .max
    concat cumsum split_with_num: X .axis
    conv2d conv3d depthwise_conv2d conv3d_transpose: Input Filter
    conv2d_transpose depthwise_conv2d_transpose: Input Filter .output_size
    crop: X .shape .offsets
    cross_entropy_with_softmax: Logits Label > Softmax Loss
    deformable_conv: Input Offset Filter Mask
    dequantize_linear: X Scale ZeroPoint - -
    distribute_fpn_proposals: FpnRois RoisNum > MultiFpnRois MultiLevelRoIsNum RestoreIndex
    dropout: X Seed .dropout_prob
    embedding: Ids W
    empty gaussian randint: .shape
    expand reshape: X .shape
    eye: .num_rows .num_columns
    fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max: X InScale InAccum InState
    fc: Input W Bias
    flash_attn: q k v - attn_mask > out
    frobenius_norm max mean min prod sum: X .dim
    full_like: X .value
    full_with_tensor: .value .shape
    fused_gemm_epilogue: X Y Bias
    fused_softmax_mask: X Mask
    gather: X Index .axis
    gather_nd index_sample index_select: X Index
    gather_tree: Ids Parents
    generate_proposals: Scores BboxDeltas ImShape Anchors Variances
    grid_sample: X Grid
    group_norm instance_norm layer_norm: X Scale Bias
    histogram: X Weight
    index_add: X Index AddValue
    index_put: x indices value
    kldiv_loss: X Target
    label_smooth: X PriorDist
    lerp: X Y Weight
    linspace: Start Stop Num
    log_loss: Predicted Labels
    logspace: Start Stop Num Base
    lstsq: X Y .rcond
    lu_solve: B Lu Pivots
    lu_unpack: X Pivots
    masked_fill: Y Condition X
    masked_select: X Mask
    matrix_nms: BBoxes Scores
    matrix_rank_atol_rtol: X Atol Rtol
    moving_average_abs_max_scale: X InAccum InState
    multiclass_nms3: BBoxes Scores RoisNum
    multinomial: X .num_samples
    multiplex: X Ids
    mv: X Vec
    nextafter: x y
    nll_loss: X Label Weight
    one_hot: X .depth
    pad3d: X .paddings
    pad: X .pad_value
    pool2d: X .ksize
    prelu: X Alpha
    prior_box: Input Image
    psroi_pool: X ROIs RoisNum
    put_along_axis: Input Index Value
    quantize_linear: X Scale ZeroPoint InAccum InState
    reduce_as: X Target
    repeat_interleave_with_tensor_index: X RepeatsTensor
    reverse: X .axis
    rms_norm: X Scale
    rnn: Input PreState WeightList SequenceLength - > Out - State
    roi_align roi_pool: X ROIs RoisNum
    roll: X .shifts
    row_conv: X Filter
    scale: X .scale
    scatter: X Ids Updates
    scatter_nd_add: X Index Updates
    searchsorted: SortedSequence Values
    sequence_mask: X .maxlen
    set_value: Input .starts .ends .steps
    set_value_with_tensor: Input ValueTensor .starts .ends .steps
    sigmoid_cross_entropy_with_logits: X Label pos_weight
    slice: Input .starts .ends
    spectral_norm: Weight U V
    split: X .sections .axis
    squeeze unsqueeze: X .axes
    stft: X Window
    strided_slice: Input .starts .ends .strides
    take_along_axis: Input Index
    tile: X .repeat_times
    topk: X .k
    uniform: .shape .min .max
    unpool3d: X Indices
    unpool: X Indices .output_size
    viterbi_decode: Input Transition Length
    warpctc: Logits Label LogitsLength LabelLength
    where: Condition X Y
    yolo_box: X ImgSize
"""
_TYPES = KERNEL_TYPES | {
    "array_length": "lod_array_length",
    "array_read": "read_from_array",
    "array_to_tensor": "tensor_array_to_tensor",
    "array_write": "write_to_array",
    "assign_out": "assign",
    "full_batch_size_like": "fill_constant_batch_size_like",
    "full_int_array": "assign_value",
    "full_with_tensor": "fill_constant",
    "gammaln": "lgamma",
    "masked_fill": "where",
    "memcpy": "assign",
    "memcpy_d2h": "assign",
    "memcpy_h2d": "assign",
    "repeat_interleave_with_tensor_index": "repeat_interleave",
    "rms_norm": "rms_normalize",
    "set_value_with_tensor": "set_value",
    "shape64": "shape",
    "share_data": "assign",
    "slice_array_dense": "read_from_array",
}
_FIXED: dict[str, dict[str, Any]] = {
    **IMPLIED_IN_3,
    "tril": {"lower": True},
    "triu": {"lower": False},
}
#: Attributes that our op lacks, with the values for which it needs none.
_USUAL: dict[str, dict[str, tuple[Any, ...]]] = {
    "cumprod": {"exclusive": (False,), "reverse": (False,)},
    "flash_attn": {"return_softmax": (False,)},
    "lp_pool2d": {
        "adaptive": (False,),
        "global_pooling": (False,),
        "exclusive": (True,),
        "pooling_type": ("lp",),
    },
    **dict.fromkeys(("quantize_linear", "dequantize_linear"), {"qmin": (-128, -127), "qmax": (127,)}),
}
#: Ops whose result has a type that the op table's doesn't give. None stands for the type that the file declares.
RESULT_TYPES = {"arange": None, "matrix_rank": VarType.INT64, "shape64": None}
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
    "padding": "paddings",
    "perm": "axis",
    "pivot": "pivots",
    "post_nms_top_n": "post_nms_topN",
    "pre_nms_top_n": "pre_nms_topN",
    "reduce": "Reduce",
    "include_self": "Include_self",
    "sparse": "is_sparse",
    "threshold": "lambda iou_threshold",
    "transpose_x": "trans_x",
    "transpose_y": "trans_y",
    "uplo": "UPLO",
    "value": "values step",
    "y": "factor",
}
#: Attributes that label an op, or repeat what its operands say.
_LABELS = frozenset(
    """struct_name place dst_place_type stop_gradient persistable trainable op_callstack op_role op_namescope
    op_device chunk_id origin_id is_test stable output_size dtype""".split()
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


def attribute_name(entry: Op, name: str, value: Any) -> str | None:
    """Our name for an attribute, "" if it can be left out, or None if we lack it."""
    for candidate in (name, name.capitalize(), *_ALIASES.get(name, "").split()):
        if candidate in entry.attrs:
            return candidate
    is_usual = value in _USUAL.get(entry.type, {}).get(name, ())
    return "" if is_usual or name in _LABELS or name in entry.ignores else None
