"""Quantizing a trained Layer, with scales that are measured while the user runs it."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from ... import nn
from ..._core.state import state
from ..._core.tensor import Tensor
from ...nn import Layer, quant
from .export import export
from .ptq_quantizer import (
    AbsmaxQuantizer,
    BaseHistQuantizer,
    BaseQuantizer,
    KLQuantizer,
    PerChannelAbsmaxQuantizer,
)
from .qat import quantized
from .sublayers import check_layer, fuse_layers, holders, is_skipped, put

__all__ = ["ImperativePTQ", "PTQConfig", "default_ptq_config"]

_WEIGHTED = (nn.Conv2D, nn.Linear)
_POOLS = (nn.AdaptiveAvgPool2D, nn.AdaptiveMaxPool2D, nn.AvgPool2D, nn.MaxPool2D)
_ACTIVATIONS = (nn.Hardswish, nn.ReLU, nn.ReLU6, nn.Sigmoid, nn.Softmax, nn.Swish, nn.Tanh)
_MEASURED = (*_WEIGHTED, *_POOLS, *_ACTIVATIONS, nn.BatchNorm2D, quant.add)


class PTQConfig:
    def __init__(self, activation_quantizer: BaseQuantizer, weight_quantizer: BaseQuantizer) -> None:
        by_channel = isinstance(activation_quantizer, PerChannelAbsmaxQuantizer)
        if by_channel or not isinstance(activation_quantizer, AbsmaxQuantizer | BaseHistQuantizer):
            raise AssertionError(
                "activation_quantizer must be an AbsmaxQuantizer, HistQuantizer or KLQuantizer."
            )
        if not isinstance(weight_quantizer, AbsmaxQuantizer):
            raise AssertionError(
                "weight_quantizer must be an AbsmaxQuantizer or a PerChannelAbsmaxQuantizer."
            )
        self.in_act_quantizer = copy.deepcopy(activation_quantizer)
        self.out_act_quantizer = copy.deepcopy(activation_quantizer)
        self.wt_quantizer = copy.deepcopy(weight_quantizer)
        self.quant_hook_handle: Any = None


default_ptq_config = PTQConfig(KLQuantizer(), PerChannelAbsmaxQuantizer())


def _sample(layer: Layer, inputs: Sequence[Tensor], output: Any) -> None:
    if isinstance(layer, _WEIGHTED):
        layer._quant_config.in_act_quantizer.sample_data(layer, inputs)
    layer._quant_config.out_act_quantizer.sample_data(layer, [output] if isinstance(output, Tensor) else [])


class ImperativePTQ:
    def __init__(self, quant_config: PTQConfig = default_ptq_config) -> None:
        if not isinstance(quant_config, PTQConfig):
            raise AssertionError(f"quant_config must be a PTQConfig, not {type(quant_config).__name__}.")
        self._quant_config = quant_config

    def quantize(
        self,
        model: Layer,
        inplace: bool = False,
        fuse: bool = False,
        fuse_list: Sequence[Sequence[str]] | None = None,
    ) -> Layer:
        """A model that computes as before, and measures each batch that it is given."""
        check_layer(model)
        model = model if inplace else copy.deepcopy(model)
        if fuse:
            model.eval()
            model = fuse_layers(model, fuse_list or (), inplace=not inplace)
        for layer in model.sublayers():
            if isinstance(layer, _MEASURED) and not layer.sublayers() and not is_skipped(layer):
                layer._quant_config = copy.deepcopy(self._quant_config)
                layer._quant_config.quant_hook_handle = layer.register_forward_post_hook(
                    _sample, prepend=True
                )
        return model

    def save_quantized_model(
        self, model: Layer, path: str, input_spec: Sequence[Any] | None = None, **config: Any
    ) -> None:
        """The model's convolutions and Linear layers round their operands from now on."""
        check_layer(model)
        places = holders(model)
        watched = [
            (places[name], layer)
            for name, layer in model.named_sublayers()
            if hasattr(layer, "_quant_config")
        ]
        if not any(layer._quant_config.out_act_quantizer.abs_max_vals for _, layer in watched):
            raise RuntimeError(
                "Nothing has been measured. Run the model that `quantize` returns on sample data."
            )
        with state.changed(static=False), ExitStack() as hooks:
            for holder, layer in watched:
                found = layer._quant_config
                found.quant_hook_handle.remove()
                found.out_act_quantizer.cal_thresholds()
                if not found.out_act_quantizer.thresholds:  # The data never reached it.
                    continue
                if isinstance(layer, _WEIGHTED):
                    put(holder, layer := _rounding(layer, found))
                    layer._fake_quant_input.training = False
                hook = _observer(found.out_act_quantizer.thresholds[0])
                hooks.callback(layer.register_forward_post_hook(hook, prepend=True).remove)
            export(model, path, input_spec, config, None)


def _rounding(layer: Layer, config: PTQConfig) -> Any:
    by_channel = isinstance(config.wt_quantizer, PerChannelAbsmaxQuantizer)
    rounding = quantized(
        layer,
        weight_quantize_type="channel_wise_abs_max" if by_channel else "abs_max",
        activation_quantize_type="moving_average_abs_max",
        weight_bits=config.wt_quantizer.quant_bits,
        activation_bits=config.in_act_quantizer.quant_bits,
    )
    config.wt_quantizer.sample_data(layer, [layer.weight])
    for quantizer, part in (
        (config.in_act_quantizer, rounding._fake_quant_input),
        (config.wt_quantizer, rounding._fake_quant_weight),
    ):
        quantizer.cal_thresholds()
        part._scale.set_value(np.array(quantizer.thresholds[0], "float32").reshape(-1))
    rounding._quant_config = config
    return rounding


def _observer(threshold: float) -> Any:
    """A hook through which the threshold reaches the traced program."""
    observer = quant.MovingAverageAbsMaxScale()
    observer.training = False
    observer._accum.set_value(np.array([threshold], "float32"))
    observer._state.set_value(np.ones(1, "float32"))
    return lambda layer, inputs, output: observer(output)
