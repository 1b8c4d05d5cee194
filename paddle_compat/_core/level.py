"""API levels: the points on which Paddle's releases disagree, each named for its behaviour."""

import os
import re
from dataclasses import dataclass, replace
from typing import Literal

VARIABLE = "PADDLE_COMPAT_API"
DEFAULT = "2.6"


@dataclass(frozen=True, slots=True)
class Level:
    name: str
    #: What `paddle.__version__` says.
    version: str
    starts_static: bool = False
    #: A switch between dygraph and static mode reaches the threads that start later, but not those that are running.
    mode_belongs_to_thread: bool = True
    #: `op_test.OpTest` passes arguments as it did before 2.5.
    old_op_signatures: bool = False
    #: `TracedLayer.save_inference_model` takes a folder, not a prefix.
    exports_to_folders: bool = False
    #: An export takes the name `prefix.json`, whatever the file holds.
    export_owns_json: bool = False
    #: `FLAGS_enable_pir_api`: such an export is Paddle 3's `.json`, not a `.pdmodel`.
    exports_pir: bool = False
    #: The `einsum` op of an export may have "..." in its equation.
    einsum_op_takes_ellipsis: bool = True
    #: A call of `_C_ops` with only an op's inputs is one of the legacy functions that it held until 2.4.
    kernels_take_legacy_calls: bool = True
    #: The release still has the ops of all of `fluid.layers`.
    has_fluid_ops: bool = False
    #: `assign` in an export refuses a variable that no branch has set.
    assign_refuses_unset: bool = False
    #: `train()` on what `jit.load` gives turns its dropouts and batch norms back to training.
    loaded_model_follows_mode: bool = True
    #: A pickled type has DataType's code, and a generator's state holds its engine.
    pickles_as_paddle_3: bool = False
    #: Without `full_graph=True`, a call of a `to_static` function runs its Python.
    to_static_follows_python: bool = True

    #: Scalars and full reductions have shape `[]`, not `[1]`. The dispatch point applies this to every op.
    zero_dim: bool = True
    #: `x[0, 1]` of a matrix has shape `[]`.
    index_gives_zero_dim: bool = True
    #: `.numpy()` of a 0-D tensor has shape `(1,)`.
    numpy_keeps_one_axis: bool = False
    #: `norm` over two axes is the operator norm, not the norm of the elements.
    norm_of_two_axes_is_operator_norm: bool = False
    matrix_rank_is_int64: bool = False
    #: `irfft` and `hfft` take a real variable in a static program, as they do a real tensor in dygraph.
    static_irfft_takes_reals: bool = False
    linalg_takes_empty_tensors: bool = False
    #: `lstsq` computes residuals with the driver "gelsy" too.
    gelsy_gives_residuals: bool = True
    #: The `infos` of `lu` has shape `[]` for one matrix, not `[1]`.
    lu_info_is_zero_dim: bool = False
    #: `Geometric` counts the trials up to the first success, not the failures before it.
    geometric_counts_trials: bool = False
    #: In static mode, `to_tensor` of n variables of shape `[1]` has shape `[n]`.
    listed_variables_are_scalars: bool = False
    #: Slices and transposes share memory with their source.
    strided_views: bool = True
    #: `reshape`, `squeeze`, `detach` and the like share memory with their source.
    has_views: bool = True
    #: Stopping a leaf's gradient affects only later ops.
    gradient_outlasts_freezing: bool = True
    #: `x.data = y` gives `x` the `stop_gradient` of `y`, where the level was chosen.
    data_brings_stop_gradient: bool = True
    #: `from_dlpack` gives a copy, where the level was chosen.
    from_dlpack_copies: bool = True
    #: `backward` adds to a leaf's gradient, where Paddle 1 replaces it.
    gradients_accumulate: bool = True
    #: An op's result keeps its gradient without `retain_grads`.
    results_keep_gradients: bool = False
    #: `set_grad_enabled` switches when it is called, and not only as a context manager.
    grad_switch_acts_at_once: bool = True
    #: `increment` is among the changes that `counts_writes` speaks of.
    counts_increments: bool = True
    #: A backward pass refuses values that an in-place function has changed since. Without this it takes them.
    counts_writes: bool = True
    #: Reading `x[3:-99:-1]` stops short of element 0.
    far_end_leaves_out_first: bool = True
    #: `Layer.astype` casts integer buffers too, as `Layer.to` does.
    astype_casts_integers: bool = True
    #: ClipGradByGlobalNorm scales each parameter's `grad` itself, not a copy.
    clip_changes_gradients: bool = False
    #: An index tensor of shape `[1]` drops its axis, as an int does.
    one_element_index_is_position: bool = False
    #: `x.reshape(2, 3)`, `x.transpose(0, 1)`, `x.size(0)` and `x.shape.numel()` mean what they do in torch.
    sizes_as_in_torch: bool = False
    #: `x[[[0, 1], [2, 3]]]` means `x[[0, 1], [2, 3]]`.
    nested_list_index_is_tuple: bool = False
    #: `x[3:-1:-1]` runs through element 0, where in Python it is empty.
    minus_one_ends_reverse_slice: bool = True
    #: `where(mask, 1.0, 0.0)` is float64, not the default float type.
    where_of_numbers_is_float64: bool = True
    #: `where(mask, x, 0.0)` is float64. Other releases refuse it, so this holds only where the level was chosen.
    where_widens_for_a_float: bool = True
    #: `fluid.layers.generate_proposals` and `distribute_fpn_proposals` are `vision.ops`', where the level was chosen.
    fluid_proposals_are_visions: bool = False
    #: `fluid.layers.stack(x)` means `stack([x])`.
    stack_takes_bare_tensor: bool = False
    vsplit_takes_indices: bool = False
    #: `nonzero(as_tuple=True)` gives vectors, not columns.
    nonzero_gives_vectors: bool = False
    shape_is_int64: bool = False
    #: `if variable:` is true while a program is built, as for any object, and not an error.
    variable_is_true: bool = True
    #: In dygraph, an op that wants one tensor takes a tuple too, and reads its first item.
    tuple_stands_for_first_item: bool = True
    #: `x.astype(x.dtype)` is `x`, not a copy.
    astype_keeps_tensor: bool = False

    #: When two tensors' types differ. "left": the left one wins. "floats": two float types give the
    #: wider, and otherwise the left wins. "strict": floats and complex promote, and the rest is an error.
    promotion: Literal["left", "floats", "strict"] = "floats"
    #: Where `promotion` is "floats", only `+`, `-`, `*` and comparisons follow it. In the rest the left type wins.
    few_operators_promote: bool = True
    #: In a program, an operator whose right operand has a free first size lines its operands up from axis 0.
    operators_align_free_axis: bool = False
    #: Operators leave integers as they are: `/` truncates, and a float beside them is cut to an integer.
    operators_keep_integers: bool = False
    #: In a program, `/` of an integer variable and another variable truncates.
    static_divide_keeps_integers: bool = False
    #: `mask * 2` and `1 - mask` are bool, not int64.
    scaled_bools_stay_bools: bool = True
    #: A bool tensor is compared with the truth of an int, so `mask == 2` is `mask`.
    bools_compare_with_truth: bool = True
    #: The remainder of integers has the sign of the dividend, as in C.
    integer_remainder_truncates: bool = False
    floor_divide_truncates: bool = False
    divide_makes_integers_float: bool = False
    round_halves_to_even: bool = False
    #: Ties in `max` and `maximum` share the gradient, and `clip` passes it at its bounds.
    ties_share_gradient: bool = False
    #: `hardshrink` keeps a value that equals its threshold.
    hardshrink_keeps_bounds: bool = False
    #: In dygraph, the mean of `cross_entropy` doesn't count the labels that a negative `ignore_index` names.
    mean_skips_negative_ignore_index: bool = True
    #: `pos_weight` in the binary cross entropy scales the negative class's term of a soft label too.
    pos_weight_scales_whole_loss: bool = False
    #: Failing that, it scales only `log(1 + exp(-|x|))`, and so misses part of the loss of a negative logit.
    pos_weight_skips_linear_part: bool = True
    #: A bound of `clip` that isn't given is the largest float32, for float64 too.
    clip_limit_is_float32: bool = True
    fftfreq_takes_dtype: bool = False
    #: A function marked by `utils.deprecated` warns or raises.
    deprecated_acts: bool = False
    #: On a CPU, `to_variable` shares the array's memory unless `zero_copy` is False.
    to_variable_shares_memory: bool = False
    #: `multi_margin_loss` raises a class's weight to the power `p`.
    margin_weight_inside_power: bool = True
    #: TruncatedNormal's `a` and `b` are values, not numbers of deviations from the mean.
    truncates_at_values: bool = False
    #: `fused_rms_norm` has a third result, the inverse of the root mean square.
    rms_norm_gives_inverse: bool = False
    #: `assign` of a float64 array gives float32.
    assign_narrows_float64: bool = True
    #: `to_tensor` keeps the type of a NumPy scalar, rather than treating it as a Python number.
    numpy_scalars_keep_dtype: bool = True
    #: `to_tensor` keeps the type of the tensors in a list.
    listed_tensors_keep_dtype: bool = False
    cumsum_widens_int32: bool = False
    #: `==` and `!=` take floats that differ by less than 1e-8 as equal.
    equality_has_tolerance: bool = True
    #: `rand` and `randn` work while the default type is float16.
    random_takes_half_default: bool = True
    #: `clip` of integers with a float bound gives floats.
    clip_promotes_integers: bool = False
    #: Static programs refuse some types that later releases take, such as int8 in `clip` and numbers in `all`.
    static_dtypes_are_fewer: bool = False
    #: `arange(0.5)` is float, not int64.
    arange_follows_floats: bool = True
    #: `full(shape, True)` is bool and `full(shape, 1j)` is complex, not the default float type.
    fill_value_sets_dtype: bool = False
    #: The unbiased variance of a single value is 0, not NaN.
    variance_of_one_is_zero: bool = True
    quantile_is_float64: bool = True
    #: The default of `nanmedian`'s `keepdim`.
    nanmedian_keeps_axes: bool = False

    #: `weight_attr=False` gives these layers a frozen weight of ones in place of none, and so for the bias.
    batch_norm_keeps_frozen_affine: bool = False
    group_norm_keeps_frozen_affine: bool = True
    #: `static.nn.instance_norm` has a scale and a bias only if both are given a ParamAttr.
    instance_norm_affine_needs_attrs: bool = True
    #: Max pooling obeys `ceil_mode` when it also returns its mask.
    masked_pool_has_ceil_mode: bool = False
    #: AMP's white and black lists are the first, short ones, and level O2 never promotes to float32.
    short_amp_lists: bool = False
    #: GradScaler's `init_loss_scaling`, `incr_every_n_steps` and `decr_every_n_nan_or_inf`.
    scaler_defaults: tuple[float, int, int] = (2.0**16, 2000, 1)
    #: The releases that ignore it also size each step by an average that includes that step.
    adadelta_uses_learning_rate: bool = True
    #: Lookahead's slow copy starts as the first values, not as those after one step.
    lookahead_starts_before_step: bool = False
    #: In a program, clipping by the global norm leaves its result under the gradient's name.
    static_clip_overwrites: bool = True
    #: `ones`, `zeros`, `full`, `eye` and `linspace` give the default type, not always float32.
    creation_follows_default_dtype: bool = True
    #: `nn.BatchNorm(is_test=True)` starts in evaluation mode.
    is_test_sets_mode: bool = False
    #: In dygraph, `minimize` updates the parameters that it is given, rather than the optimizer's.
    minimize_takes_parameters: bool = True
    #: `no_grad` stops gradients in a program that is built by hand, as it does under `to_static`.
    no_grad_acts_in_programs: bool = False
    #: Ftrl takes its `l1` for `l2` too.
    ftrl_l2_is_l1: bool = False
    #: `adjust_hue` of an array uses up one of NumPy's random numbers.
    hue_draws_a_number: bool = False
    #: Lamb scales its step by the trust ratio even for a parameter without weight decay.
    lamb_always_adapts: bool = False
    lamb_corrects_bias: bool = True
    #: Adam adds epsilon to the root of the second moment before its bias is corrected.
    adam_epsilon_is_plain: bool = False
    #: `distributed.alltoall` takes its output before its input.
    alltoall_output_first: bool = False
    #: `distributed.to_static` gives a loader with the model.
    dist_model_with_loader: bool = True
    #: Until 1.6, an optimizer that was given no parameters in dygraph mode trained them all.
    fluid_optimizer_needs_parameters: bool = False
    #: For AdamW.
    weight_decay_may_be_int: bool = False
    #: Calibration quantizes only `conv2d`, `depthwise_conv2d` and `mul` by default, and saves a `__model__`.
    quantizes_in_fluid: bool = False
    #: Only a convolution's weight has a scale for each channel, and a scale's name ends in `.scale`.
    quantizes_as_paddle_1: bool = False


_V2_6 = Level("2.6", "2.6.2")
_V3_3 = replace(
    _V2_6,
    alltoall_output_first=True,
    dist_model_with_loader=False,
    export_owns_json=True,
    exports_pir=True,
    einsum_op_takes_ellipsis=False,
    kernels_take_legacy_calls=False,
    pickles_as_paddle_3=True,
    loaded_model_follows_mode=False,
    name="3.3",
    version="3.3.1",
    weight_decay_may_be_int=True,
    margin_weight_inside_power=False,
    truncates_at_values=True,
    rms_norm_gives_inverse=True,
    sizes_as_in_torch=True,
    vsplit_takes_indices=True,
    minus_one_ends_reverse_slice=False,
    astype_casts_integers=False,
    data_brings_stop_gradient=False,
    from_dlpack_copies=False,
    clip_changes_gradients=True,
    far_end_leaves_out_first=False,
    where_of_numbers_is_float64=False,
    nonzero_gives_vectors=True,
    shape_is_int64=True,
    variable_is_true=False,
    astype_keeps_tensor=True,
    tuple_stands_for_first_item=False,
    norm_of_two_axes_is_operator_norm=True,
    matrix_rank_is_int64=True,
    static_irfft_takes_reals=True,
    linalg_takes_empty_tensors=True,
    gelsy_gives_residuals=False,
    lu_info_is_zero_dim=True,
    group_norm_keeps_frozen_affine=False,
    masked_pool_has_ceil_mode=True,
    mean_skips_negative_ignore_index=False,
    promotion="strict",
    few_operators_promote=False,
    no_grad_acts_in_programs=True,
    is_test_sets_mode=True,
    where_widens_for_a_float=False,
    scaled_bools_stay_bools=False,
    bools_compare_with_truth=False,
    pos_weight_skips_linear_part=False,
    clip_limit_is_float32=False,
    fftfreq_takes_dtype=True,
    deprecated_acts=True,
    divide_makes_integers_float=True,
    round_halves_to_even=True,
    ties_share_gradient=True,
    hardshrink_keeps_bounds=True,
    fill_value_sets_dtype=True,
    assign_narrows_float64=False,
    listed_tensors_keep_dtype=True,
    cumsum_widens_int32=True,
    equality_has_tolerance=False,
    clip_promotes_integers=True,
    variance_of_one_is_zero=False,
    quantile_is_float64=False,
)
_V2_5 = replace(
    _V2_6,
    name="2.5",
    fluid_optimizer_needs_parameters=True,
    version="2.5.2",
    to_static_follows_python=False,
    lamb_always_adapts=True,
    pos_weight_scales_whole_loss=True,
    geometric_counts_trials=True,
    batch_norm_keeps_frozen_affine=True,
    index_gives_zero_dim=False,
    listed_variables_are_scalars=True,
    numpy_keeps_one_axis=True,
    strided_views=False,
    data_brings_stop_gradient=False,
    one_element_index_is_position=True,
    nested_list_index_is_tuple=True,
    promotion="left",
    hue_draws_a_number=True,
    where_widens_for_a_float=False,
    scaled_bools_stay_bools=False,
    static_dtypes_are_fewer=True,
)
_V2_4 = replace(
    _V2_5,
    name="2.4",
    version="2.4.2",
    quantizes_in_fluid=True,
    mode_belongs_to_thread=False,
    short_amp_lists=True,
    scaler_defaults=(2.0**15, 1000, 2),
    adadelta_uses_learning_rate=False,
    old_op_signatures=True,
    assign_refuses_unset=True,
    has_fluid_ops=True,
    instance_norm_affine_needs_attrs=False,
    mean_skips_negative_ignore_index=False,
    zero_dim=False,
    grad_switch_acts_at_once=False,
    counts_increments=False,
    floor_divide_truncates=True,
    static_divide_keeps_integers=True,
    creation_follows_default_dtype=False,
    fluid_proposals_are_visions=True,
    arange_follows_floats=False,
    random_takes_half_default=False,
    numpy_scalars_keep_dtype=False,
    nanmedian_keeps_axes=True,
)
_V1_8 = replace(
    _V2_4,
    name="1.8",
    fluid_optimizer_needs_parameters=False,
    version="1.8.5",
    quantizes_as_paddle_1=True,
    lamb_corrects_bias=False,
    adam_epsilon_is_plain=True,
    stack_takes_bare_tensor=True,
    starts_static=True,
    operators_align_free_axis=True,
    operators_keep_integers=True,
    ftrl_l2_is_l1=True,
    minimize_takes_parameters=False,
    lookahead_starts_before_step=True,
    static_clip_overwrites=False,
    fluid_proposals_are_visions=False,
    integer_remainder_truncates=True,
    to_variable_shares_memory=True,
    counts_writes=False,
    gradients_accumulate=False,
    results_keep_gradients=True,
    has_views=False,
    gradient_outlasts_freezing=False,
    far_end_leaves_out_first=False,
    exports_to_folders=True,
)

LEVELS = {level.name: level for level in (_V1_8, _V2_4, _V2_5, _V2_6, _V3_3)}


def levels_before(level: Level) -> list[Level]:
    """The nearest first."""
    return list(LEVELS.values())[: list(LEVELS).index(level.name)][::-1]


def level_from_environment() -> Level:
    name = os.environ.get(VARIABLE, "").strip() or DEFAULT
    if name not in LEVELS:
        raise ValueError(f"{VARIABLE} is {name!r}, but must be one of {', '.join(LEVELS)}.")
    return LEVELS[name]


def level_for_version(version: str) -> Level:
    """The level that is closest to a release such as "2.3.2". Development builds say "0.0.0"."""
    major, minor = (int(part) for part in re.findall(r"\d+", version + ".0")[:2])
    if major == 2:
        return _V2_4 if minor <= 4 else _V2_5 if minor == 5 else _V2_6
    return _V1_8 if major == 1 or (major == 0 and minor) else _V3_3
