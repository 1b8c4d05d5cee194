"""Names that Paddle shows in a package below the one that holds their code.

Such a package can't import them, and its own code never uses them. The root stands above both, so it lends them.
"""

#: For each module, the paths under `paddle` that give its names.
LENT_DOWN = {
    "incubate.nn.functional.grad_kernels": """_C_ops.fused_linear_param_grad_add _C_ops.fused_rms_norm_ext_grad
        _C_ops.gather_grad _C_ops.matmul_grad _C_ops.put_along_axis_grad _C_ops.reshape_grad _C_ops.swiglu_grad
        _C_ops.topk_grad""",
    "incubate.nn.functional.pointwise": "_C_ops.fused_bias_act",
    "autograd": "framework.grad framework.no_grad framework.set_grad_enabled framework.is_grad_enabled",
    "fluid": "framework.core",
    "fluid.framework": """framework._current_expected_place framework._current_expected_place_
        framework._non_static_mode framework.convert_np_dtype_to_dtype_ framework.dygraph_only
        framework.in_dygraph_mode framework._dygraph_tracer framework.in_dynamic_or_pir_mode framework.in_pir_mode
        framework.use_pir_api framework.EagerParamBase framework.Parameter""",
    "fluid.io": """framework.is_belong_to_optimizer framework.is_parameter framework.is_persistable
        static.io.get_program_persistable_vars""",
    "fluid.layers.detection.suppression": "incubate.layers.multiclass_nms2",
    "fluid.layers.sequence": "static.nn.sequence_lod.sequence_mask",
    "fluid.log_helper": "static.log_helper.get_logger",
    "fluid.optimizer": """incubate.optimizer.GradientMergeOptimizer incubate.optimizer.LarsMomentumOptimizer
        incubate.optimizer.PipelineOptimizer incubate.optimizer.RecomputeOptimizer""",
    "fluid.parallel_executor": "static.ParallelExecutor",
    "fluid.tensor_files": """framework.io._load_lod_tensor framework.io._load_selected_rows
        framework.io._save_lod_tensor framework.io._save_selected_rows""",
    "incubate.nn.functional.fused_gemm": "linalg.fp8_fp8_half_gemm_fused",
    "io.checkpoints": "framework.load framework.save framework.io._is_state_dict",
    "io.conversions": """framework.io._ndarray_to_tensor framework.io._parse_every_object
        framework.io._to_LodTensor framework.io._transformed_from_lodtensor
        framework.io._transformed_from_varbase framework.io._tuple_to_tensor""",
    "nn.layer_helper": "framework.LayerHelper",
    "nn.parameters": "framework.ParamAttr framework.create_parameter",
    "profiler.batch_range": """utils.Profiler utils.ProfilerOptions utils.get_profiler utils.profiler.Profiler
        utils.profiler.ProfilerOptions utils.profiler.get_profiler""",
    "profiler.sessions": """utils.profiler.profiler utils.profiler.reset_profiler utils.profiler.start_profiler
        utils.profiler.stop_profiler""",
    "static": "tensor.creation.create_global_var tensor.creation.create_parameter",
    "testing.op": "fluid.op.Operator",
    "testing.syntax.api_calls": "jit.dy2static.utils_helper.is_dygraph_api",
    "testing.syntax.comparisons": "jit.dy2static.logical_transformer.cmpop_node_to_str",
    "testing.syntax.loop_names": "jit.dy2static.loop_transformer.NameVisitor",
}
