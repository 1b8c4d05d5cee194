"""Float32 gradients for 16-bit parameters. They are kept in `grad`, so there is no `main_grad`."""

from typing import Any

from ...._core.checks import check_choice
from ....amp.decoration import _use_master_grad
from ....amp.grad_scaler import any_rank
from ....nn import Layer
from ...model_wrapper import ModelWrapper
from ...optimizer_wrapper import OptimizerWrapper


class MixPrecisionLayer(ModelWrapper):
    """Changes the layer's parameters, so the wrapper itself needn't be used."""

    def __init__(self, layers: Layer, dtype: str = "float16") -> None:
        check_choice(dtype, "dtype", ("float16", "bfloat16"))
        super().__init__(layers, "mix_precision")
        for parameter in layers.parameters():
            _use_master_grad(parameter._t)


class MixPrecisionOptimizer(OptimizerWrapper):
    """Every optimizer takes float32 gradients as they are."""


def MixPrecisionScaler(scaler: Any) -> Any:
    """Makes the ranks agree on an overflow."""
    scaler.reduce_found_inf = any_rank
    return scaler
