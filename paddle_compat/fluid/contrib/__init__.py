"""`fluid.contrib`. Most of its parts have moved to other packages."""

from ..._core.namespace import lazy_names as _lazy_names


def _in_slim(names: str, module: str = "") -> str:
    return " ".join(f"slim.quantization.{module}{name}" for name in names.split())


__getattr__ = _lazy_names(
    __name__,
    {
        "fluid.contrib.layers": "BasicGRUUnit BasicLSTMUnit basic_gru basic_lstm ctr_metric_bundle"
        " multiclass_nms2 partial_concat partial_sum shuffle_batch batch_fc rank_attention tree_conv"
        " match_matrix_tensor sequence_topk_avg_pooling var_conv_2d fused_embedding_seq_pool "
        "fused_elemwise_activation tdm_child tdm_sampler",
        "fluid.contrib.extend_optimizer": "extend_with_decoupled_weight_decay",
        "fluid.contrib.memory_usage_calc": "memory_usage",
        "fluid.contrib.op_frequence": "op_freq_statistic",
        "fluid.contrib.reader": "distributed_batch_reader",
        "quantization.imperative": _in_slim(
            """AbsmaxQuantizer BaseQuantizer HistQuantizer ImperativePTQ ImperativeQuantAware KLQuantizer PTQConfig
            PerChannelAbsmaxQuantizer SUPPORT_ACT_QUANTIZERS SUPPORT_WT_QUANTIZERS default_ptq_config"""
        ),
        "static.quantization": _in_slim(
            """AddQuantDequantForInferencePass AddQuantDequantPass AddQuantDequantPassV2 ConvertToInt8Pass
            OutScaleForInferencePass OutScaleForTrainingPass PostTrainingQuantization
            PostTrainingQuantizationProgram QuantWeightPass QuantizationFreezePass QuantizationTransformPass
            QuantizationTransformPassV2 ReplaceFakeQuantDequantPass WeightQuantization"""
        ),
        "static.quantization.operands": _in_slim(
            "_get_input_name_index _get_op_input_var_names _get_op_output_var_names _get_output_name_index",
            "utils.",
        ),
        "static.quantization.weights": _in_slim(
            "bias_correction_w dequant_tensor load_variable_data quant_tensor set_variable_data stable_sigmoid",
            "utils.",
        ),
        "static.quantization.thresholds": _in_slim("cal_kl_threshold.cal_kl_threshold"),
        "incubate.asp": " ".join(
            f"sparsity.{name}"
            for name in """CheckMethod MaskAlgo add_supported_layer asp.ASPHelper calculate_density check_mask_1d
            check_mask_2d check_sparsity create_mask decorate get_mask_1d get_mask_2d_best get_mask_2d_greedy
            prune_model reset_excluded_layers set_excluded_layers""".split()
        ),
        "static.amp.amp_nn": """mixed_precision.amp_nn.check_finite_and_unscale
            mixed_precision.amp_nn.update_loss_scaling""",
        "static.amp.bf16": """mixed_precision.bf16.amp_lists.AutoMixedPrecisionListsBF16
            mixed_precision.bf16.amp_utils.bf16_guard mixed_precision.bf16.amp_utils.cast_model_to_bf16
            mixed_precision.bf16.amp_utils.cast_parameters_to_bf16
            mixed_precision.bf16.amp_utils.convert_float_to_uint16
            mixed_precision.bf16.amp_utils.rewrite_program_bf16 mixed_precision.bf16.decorator.decorate_bf16""",
        "static.amp": """mixed_precision.decorator.OptimizerWithMixedPrecision
            mixed_precision.fp16_utils.rewrite_program""",
        "static.amp.lists": "mixed_precision.fp16_lists.black_list mixed_precision.fp16_lists.white_list",
        "amp.amp_lists": "mixed_precision.fp16_utils._keep_layer_norm_scale_bias_to_fp32",
    },
)
