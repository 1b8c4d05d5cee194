"""Which ops can be quantized, and which of them each deployment library wants to be."""

from collections.abc import Sequence
from typing import Any

from ..._core.names.inventory import release


def _paddles(name: str) -> Any:
    known = release("2.6")
    return known.constant(known.entries("paddle.static.quantization.quant_config")[name])


#: For each op type, the input slots and the output slots that hold its data.
SUPPORT_WEIGHT_QUANTIZATION_OP_DICT: dict[str, list[list[str]]] = _paddles(
    "SUPPORT_WEIGHT_QUANTIZATION_OP_DICT"
)
SUPPORT_ACT_QUANTIZATION_OP_DICT: dict[str, list[list[str]]] = _paddles("SUPPORT_ACT_QUANTIZATION_OP_DICT")
SUPPORT_QUANTIZATION_OP_DICT = SUPPORT_WEIGHT_QUANTIZATION_OP_DICT | SUPPORT_ACT_QUANTIZATION_OP_DICT


class BaseQuantizer:
    #: The ops without weights that a library quantizes, whatever the user has chosen.
    _fixed = ""

    def __init__(self, quantizable_op_type: Sequence[str] = (), quant_bits: int = 8) -> None:
        self._quantizable_op_type, self._quant_bits = quantizable_op_type, quant_bits

    def _among(self, supported: dict[str, Any]) -> list[str]:
        chosen = self._quantizable_op_type or SUPPORT_WEIGHT_QUANTIZATION_OP_DICT
        return [type for type in chosen if type in supported]

    @property
    def weight_quant_operation_types(self) -> list[str]:
        return self._among(SUPPORT_WEIGHT_QUANTIZATION_OP_DICT)

    @property
    def activation_quant_operation_types(self) -> list[str]:
        return self._fixed.split() or self._among(SUPPORT_ACT_QUANTIZATION_OP_DICT)

    @property
    def observer_operation_types(self) -> list[str]:
        return list(SUPPORT_ACT_QUANTIZATION_OP_DICT)


class TensorRTQuantizer(BaseQuantizer):
    _fixed = """argmax bilinear_interp bilinear_interp_v2 clip concat elementwise_add elementwise_mul
        elementwise_pow elementwise_sub gelu hard_sigmoid hard_swish layer_norm leaky_relu matmul_v2 mean
        nearest_interp nearest_interp_v2 pool2d pow reduce_max reduce_mean reduce_sum relu relu6 sigmoid softmax
        softplus split swish tanh trilinear_interp"""


class MKLDNNQuantizer(BaseQuantizer):
    _fixed = "concat elementwise_add elementwise_mul nearest_interp nearest_interp_v2 pool2d split"


class ARMCPUQuantizer(BaseQuantizer):
    pass
