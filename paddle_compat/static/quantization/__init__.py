"""Quantizing programs: passes over an IrGraph, and calibration of an exported model."""

from ..._core.namespace import lazy_names as _lazy_names
from .inference_passes import *
from .post_training import *
from .training_passes import *
from .weight_only import *

__getattr__ = _lazy_names(
    __name__,
    {
        "static.quantization.operands": """utils._channelwise_quant_axis1_ops utils._get_input_name_index
            utils._get_op_input_var_names utils._get_op_output_var_names utils._get_output_name_index""",
        "static.quantization.thresholds": "cal_kl_threshold.cal_kl_threshold",
        "static.quantization.weights": """utils.bias_correction_w utils.dequant_tensor utils.load_variable_data
            utils.quant_tensor utils.set_variable_data utils.stable_sigmoid""",
    },
)
