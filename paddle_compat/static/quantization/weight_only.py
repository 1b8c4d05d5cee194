"""Making an exported model's file smaller, by storing its weights in fewer bits."""

import os
from collections.abc import Sequence

import numpy as np
import torch

from ..._core.checks import check_choice
from ..._formats import models
from ..._graph.passes.quantization import channel_axis
from . import files
from .operands import note
from .thresholds import bin_at_share
from .weights import abs_max, dequant_tensor, largest, quant_tensor

__all__ = ["WeightQuantization"]

_BINS = 5000


class WeightQuantization:
    def __init__(
        self, model_dir: str, model_filename: str | None = None, params_filename: str | None = None
    ) -> None:
        self._files = model_dir, model_filename, params_filename

    def quantize_weight_to_int(
        self,
        save_model_dir: str,
        save_model_filename: str | None = None,
        save_params_filename: str | None = None,
        quantizable_op_type: Sequence[str] = ("conv2d", "mul"),
        weight_bits: int = 8,
        weight_quantize_type: str = "channel_wise_abs_max",
        generate_test_model: bool = False,
        threshold_rate: float = 0.0,
    ) -> None:
        """`quantized_model` is for Paddle Lite, which restores its weights. `test_model` has them restored."""
        for type in quantizable_op_type:
            check_choice(type, "Each quantizable_op_type", ("conv2d", "depthwise_conv2d", "mul"))
        check_choice(weight_bits, "weight_bits", (8, 16))
        check_choice(weight_quantize_type, "weight_quantize_type", ("channel_wise_abs_max", "abs_max"))
        model = files.read(*self._files)
        whole, restored = dict(model.values), dict(model.values)
        for op in (op for op in model.program._all_ops() if op.type in quantizable_op_type):
            for name in model.values.keys() & op.input_arg_names:
                weight = model.values[name].numpy()
                axis = (
                    -1
                    if weight_quantize_type == "abs_max"
                    else channel_axis(op, op.block._var_recursive(name))
                )
                scale = abs_max(weight, axis)
                if threshold_rate and axis < 0:  # That share of the magnitudes is clipped.
                    counts, edges = np.histogram(np.abs(weight), _BINS, (0, scale[0]))
                    scale = edges[[bin_at_share(counts, 1 - threshold_rate) + 1]]
                steps = np.round(quant_tensor(weight, scale, axis, weight_bits))
                whole[name] = torch.from_numpy(steps.astype(f"int{weight_bits}"))
                restored[name] = torch.from_numpy(dequant_tensor(steps, scale, axis, weight_bits))
                note(
                    op,
                    quantization_type=f"post_weight_{weight_quantize_type}",
                    quantize_weight_bits=weight_bits,
                )
                note(op, **{f"{name}_quant_scale": (scale / largest(weight_bits)).tolist()})
        for folder, values in [("quantized_model", whole), ("test_model", restored)][
            : 1 + generate_test_model
        ]:
            saved = models.Model(model.program, values)
            files.write_folder(
                os.path.join(save_model_dir, folder), saved, save_model_filename, save_params_filename
            )

    def convert_weight_to_fp16(self, save_model_dir: str) -> None:
        """The same files, with each float32 value stored as float16."""
        model = files.read(*self._files)
        model.values = {name: x.half() if x.dtype == torch.float32 else x for name, x in model.values.items()}
        files.write_as_fluid(save_model_dir, model, *self._files[1:])
