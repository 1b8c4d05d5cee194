"""Which ops mixed precision runs in 16 bits (white) and which in float32 (black)."""

from collections.abc import Iterable

import torch

from .._core.op_table import Op
from .._core.state import state

__all__ = ["black_list", "white_list"]


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_RESIZES = _names(
    "linear_interp_v2 nearest_interp_v2 bilinear_interp_v2 bicubic_interp_v2 trilinear_interp_v2"
)
_QUANTIZERS = _names("fake_quantize_dequantize_abs_max fake_quantize_dequantize_moving_average_abs_max")
_SHORT_WHITE = _names("conv2d matmul matmul_v2 mul")
_ALWAYS_BLACK = _names(
    """exp square log mean softmax softmax_with_cross_entropy sigmoid_cross_entropy_with_logits
    c_softmax_with_cross_entropy cross_entropy cross_entropy2 reduce_sum"""
)

BF16_WHITE_LIST = _SHORT_WHITE | _names("einsum max_pool2d_with_index fused_gemm_epilogue")
FP16_WHITE_LIST = BF16_WHITE_LIST | _QUANTIZERS | _names("fused_attention fused_feedforward")
FP16_BLACK_LIST = BF16_BLACK_LIST = _ALWAYS_BLACK | _names(
    """tan acos asin sinh cosh atanh tanh_shrink erfinv expm1 log10 log2 reciprocal rsqrt pow reduce_mean
    reduce_prod cumprod cumsum dist pnorm frobenius_norm renorm group_norm layer_norm softmin softplus
    log_softmax nll_loss huber_loss triplet_margin_loss log_loss hsigmoid_loss margin_cross_entropy"""
)
#: Black at level O2 too.
EXTRA_BLACK_LIST = _RESIZES | _names("lookup_table lookup_table_v2 scatter")
#: In a static program at level O1 these follow their inputs, and an op on no list runs in float32.
GRAY_LIST = _names(
    """elementwise_add elementwise_sub elementwise_mul elementwise_div elementwise_max elementwise_min
    elementwise_pow elementwise_mod elementwise_floordiv batch_norm layer_norm tanh sigmoid top_k pool2d pool3d
    dropout relu relu6 leaky_relu soft_relu flatten2 stack unstack uniform_random uniform_random_batch_size_like
    gaussian_random slice rank scale transpose2 reshape2 gather fill_constant get_tensor_from_selected_rows sign
    cast fused_bn_add_activation c_identity c_concat c_allreduce_sum concat split fused_feedforward
    fused_attention fused_multi_transformer c_split mp_allreduce_sum"""
)

#: These take their inputs as they come.
NEVER_CAST = _names(
    "cast transfer_dtype assign share_data set_value shape size check_numerics print fill_any_like fill_zeros_like"
)
#: Only the data goes to 16 bits in these. Their scales, biases and statistics stay as they are.
_NORMS = set(_names("batch_norm sync_batch_norm layer_norm instance_norm fused_bn_add_activation"))
#: Ops with no 16-bit kernel in torch.
_WIDE_ONLY = _names(
    """cholesky cholesky_solve determinant slogdeterminant eig eigh eigvals eigvalsh inverse lstsq lu lu_unpack
    matrix_power matrix_rank qr solve svd triangular_solve fft_c2c fft_c2r fft_r2c stft warpctc warprnnt
    cholesky_inverse condition_number householder_product lu_solve matrix_exp matrix_rank_atol_rtol pinv
    svd_lowrank svdvals istft quantile"""
)
#: Ops of our own, and the Paddle op whose place on the lists each one takes.
_STANDS_FOR = {
    "matmul_with_flatten": "mul",
    **dict.fromkeys(_names("inner outer tensordot"), "matmul_v2"),
    **dict.fromkeys(_names("corrcoef counted_mean cov reduce_nanmean variance vecdot"), "reduce_sum"),
    **dict.fromkeys(_names("cdist matrix_norm pdist vector_norm"), "pnorm"),
    "logaddexp": "exp",
}


def listed_as(op: Op, *lists: Iterable[str]) -> str:
    """The name under which to look an op up."""
    return op.type if any(op.type in names for names in lists) else _STANDS_FOR.get(op.type, op.type)


def supports(op: Op, dtype: torch.dtype) -> bool:
    declared = (types for types in op.dtypes.values() if torch.float32 in types)
    return op.type not in _WIDE_ONLY and all(dtype in types for types in declared)


def stays_wide(op: Op, slot: str) -> bool:
    """Whether an input keeps its type when the op runs in 16 bits."""
    if op.type in _NORMS:
        return slot not in ("X", "Z")
    return op.type.startswith("fused_") and "Ln" in slot


def _keep_layer_norm_scale_bias_to_fp32(keep: bool | None = None) -> bool:
    """Whether layer normalization's scale and bias have stayed wide. An argument changes that from now on."""
    before = "layer_norm" in _NORMS
    if keep is not None:
        (_NORMS.add if keep else _NORMS.discard)("layer_norm")
    return before


def white_list() -> dict[str, dict[str, set[str]]]:
    """By dtype, then by level."""
    lists = {"float16": FP16_WHITE_LIST, "bfloat16": BF16_WHITE_LIST}
    if state.level.short_amp_lists:
        lists = {"float16": _SHORT_WHITE | _QUANTIZERS, "bfloat16": _names("conv2d matmul_v2")}
    return {dtype: {level: set(names) for level in ("OD", "O1", "O2")} for dtype, names in lists.items()}


def black_list() -> dict[str, dict[str, set[str]]]:
    """By dtype, then by level."""
    usual = FP16_BLACK_LIST | EXTRA_BLACK_LIST
    if state.level.short_amp_lists:
        usual = _ALWAYS_BLACK | _RESIZES | {"sum", "cos_sim"}
    return {
        dtype: {"OD": set(), "O1": set(usual), "O2": set(EXTRA_BLACK_LIST)}
        for dtype in ("float16", "bfloat16")
    }


def customized(
    white: set[str], black: set[str], custom_white: Iterable[str] | None, custom_black: Iterable[str] | None
) -> tuple[set[str], set[str]]:
    to_white, to_black = set(custom_white or ()), set(custom_black or ())
    if both := to_white & to_black:
        raise ValueError(f"{', '.join(sorted(both))} can't be on both the custom white and black lists.")
    return (white | to_white) - to_black, (black | to_black) - to_white
