"""Quantizing a trained program, with scales that are measured on sample data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from ..._core.checks import check_choice
from ..._core.dtype import numpy_dtype
from ..._core.state import state
from ..._formats.lowering import lowered
from ..._graph.operator import Operator
from ..._graph.passes.quantization import WEIGHTED
from ..._graph.program import Program
from ..._graph.scope import Scope, global_scope
from ..._graph.variable import Variable
from ..._passes.applying import rewrite
from ..._passes.folding import ScalesIntoConvolutions
from ...io import DataLoader
from ..ir_graph import Graph, IrGraph
from . import files, quant_config
from .calibration import ALGORITHMS, Calibration
from .inference_passes import AddQuantDequantForInferencePass, QuantizationFreezePass, QuantWeightPass
from .operands import _get_op_input_var_names, float_inputs, float_outputs, note, note_output_threshold
from .training_passes import (
    ACTIVATION_TYPES,
    WEIGHT_ADAPTERS,
    AddQuantDequantPass,
    AddQuantDequantPassV2,
    QuantizationTransformPass,
    QuantizationTransformPassV2,
    weight_axis,
)
from .weights import abs_max, load_variable_data, other_axes, set_variable_data

__all__ = ["PostTrainingQuantization", "PostTrainingQuantizationProgram"]

_BACKENDS = {
    "": quant_config.BaseQuantizer,
    "tensorrt": quant_config.TensorRTQuantizer,
    "mkldnn": quant_config.MKLDNNQuantizer,
    "arm": quant_config.ARMCPUQuantizer,
}
_OLD_DEFAULT_TYPES = ("conv2d", "depthwise_conv2d", "mul")


class PostTrainingQuantization:
    def __init__(
        self,
        executor: Any,
        model_dir: str | None,
        scope: Scope | None = None,
        model_filename: str | None = None,
        params_filename: str | None = None,
        batch_generator: Callable[[], Any] | None = None,
        sample_generator: Callable[[], Any] | None = None,
        data_loader: Any = None,
        batch_size: int = 10,
        batch_nums: int | None = None,
        algo: str = "KL",
        hist_percent: float = 0.99999,
        quantizable_op_type: Sequence[str] = (),
        round_type: str = "round",
        learning_rate: float = 0.001,
        is_full_quantize: bool = False,
        bias_correction: bool = False,
        activation_bits: int = 8,
        weight_bits: int = 8,
        activation_quantize_type: str = "range_abs_max",
        weight_quantize_type: str = "channel_wise_abs_max",
        onnx_format: bool = False,
        freeze_model: bool = True,
        optimize_model: bool = False,
        is_use_cache_file: bool = False,
        skip_tensor_list: Sequence[str] | None = None,
        same_scale_tensor_list: Sequence[Sequence[str]] | None = None,
        cache_dir: str | None = None,
        scale_dict: Mapping[str, Any] | None = None,
        return_graph: bool = False,
        deploy_backend: str | None = None,
    ) -> None:
        if round_type == "adaround":
            raise NotImplementedError("round_type='adaround' is not supported.")
        check_choice(round_type, "round_type", ("round",))
        check_choice(algo, "algo", ALGORITHMS)
        check_choice(activation_quantize_type, "activation_quantize_type", ACTIVATION_TYPES)
        check_choice(weight_quantize_type, "weight_quantize_type", ("abs_max", "channel_wise_abs_max"))
        check_choice((deploy_backend or "").lower(), "deploy_backend", _BACKENDS)
        if data_loader is None and sample_generator is None and batch_generator is None:
            raise AssertionError("Calibration needs data_loader, sample_generator or batch_generator.")
        supported = quant_config.SUPPORT_QUANTIZATION_OP_DICT
        if strangers := [type for type in quantizable_op_type if type not in supported]:
            raise AssertionError(f"The op {strangers[0]!r} can't be quantized.")
        types = quantizable_op_type or (_OLD_DEFAULT_TYPES if state.level.quantizes_in_fluid else ())
        backend = _BACKENDS[(deploy_backend or "").lower()]
        self.quant_config = backend(list(supported) if is_full_quantize else types, weight_bits)
        self._executor, self._scope = executor, scope or global_scope()
        self._files = model_dir, model_filename, params_filename
        self._data_loader, self._generators = data_loader, (sample_generator, batch_generator)
        self._batch_size, self._batch_nums = batch_size, batch_nums
        self._algo, self._hist_percent, self._bias_correction = algo, hist_percent, bias_correction
        self._activation_bits, self._weight_bits = activation_bits, weight_bits
        self._activation_type, self._weight_type = activation_quantize_type, weight_quantize_type
        self._onnx_format, self._freeze_model, self._optimize_model = (
            onnx_format,
            freeze_model,
            optimize_model,
        )
        self._skipped, self._same_scales = set(skip_tensor_list or ()), same_scale_tensor_list or ()
        self._scale_dict, self._return_graph = scale_dict, return_graph
        self._is_quantized = False

    def quantize(self) -> Program | IrGraph:
        self._load()
        ops = self._program._all_ops()
        config = self.quant_config
        rounded = {*config.weight_quant_operation_types, *config.activation_quant_operation_types}
        measured = [op for op in ops if op.type in rounded or op.type in config.observer_operation_types]
        for op in ops:
            if self._skipped.intersection(_get_op_input_var_names(op)):
                op._set_attr("op_namescope", "skip_quant")
        operands = [(op, var) for op in measured if op.type in rounded for var in float_inputs(op)]
        results = [var for op in measured for var in float_outputs(op)]
        seen = self._calibrate(
            {var.name for var in [*results, *(v for _, v in operands)] if not var.persistable}
        )
        weights = self._weights(operands)
        if self._algo == "min_max":
            self._note_ranges(measured, rounded, seen, weights)
        else:
            scales: dict[str, Any] = {name: calibration.threshold() for name, calibration in seen.items()}
            scales |= {name: _plain(abs_max(weight, axis), axis) for name, (weight, axis) in weights.items()}
            for names in self._same_scales:
                _share_scale(scales, names)
            self._scale_dict = scales if self._scale_dict is None else self._scale_dict
            self._rewrite(self._scale_dict, {op.id for op in measured}, rounded)
        self._is_quantized = True
        return IrGraph(Graph(self._program.desc), for_test=True) if self._return_graph else self._program

    def save_quantized_model(
        self, save_model_path: str, model_filename: str | None = None, params_filename: str | None = None
    ) -> None:
        if not self._is_quantized:
            raise RuntimeError("Call quantize before save_quantized_model.")
        fetches = [getattr(var, "name", var) for var in self._fetch_list]
        model = files.exported(self._program, self._feed_list, fetches, self._scope)
        files.write_folder(save_model_path, model, model_filename, params_filename)

    def _load(self) -> None:
        if self._files[0] is None:
            raise AssertionError("model_dir must name the folder of an exported model.")
        model = files.read(self._files[0], *self._files[1:])
        if self._optimize_model:
            rewrite(model.program.global_block(), [ScalesIntoConvolutions()], model.values)
            model.program = lowered(model.program, is_model=True)
        for name, value in model.values.items():
            self._scope.store(name, value.to(self._executor.place.device))
        self._program, self._feed_list = model.program, model.feeds
        self._fetch_list: Sequence[Any] = list(map(model.program.global_block().var, model.fetches))

    def _batches(self) -> Iterator[Any]:
        loader, (samples, batches) = self._data_loader, self._generators
        if loader is None:
            feeds = list(map(self._program.global_block().var, self._feed_list))
            loader = DataLoader.from_generator(feed_list=feeds, capacity=3 * self._batch_size)
            if samples is not None:
                loader.set_sample_generator(samples, self._batch_size, True, self._executor.place)
            elif batches is not None:
                loader.set_batch_generator(batches, self._executor.place)
        for batch in islice(loader() if callable(loader) else loader, self._batch_nums or None):
            is_named = isinstance(batch, dict) or isinstance(batch[0], dict)
            yield batch if is_named else dict(zip(self._feed_list, batch))

    def _calibrate(self, names: set[str]) -> dict[str, Calibration]:
        """Those that never hold a value, such as empty ones, are left out."""
        settings = self._algo, self._activation_bits, self._hist_percent, self._onnx_format
        seen = {name: Calibration(*settings) for name in names}
        program, scope = self._program.clone(), self._scope.new_scope()
        fetches = sorted(names & program.global_block().vars.keys())
        inner = names.difference(fetches)
        for var in program.list_vars():  # A sub-block's values can't be fetched, so the scope gets its last.
            var.persistable |= var.name in inner

        def values() -> Iterator[tuple[Calibration, torch.Tensor]]:
            fetched = None
            for feed in self._batches():
                fetched = self._executor.run(program, feed, fetches, scope=scope, return_numpy=False)
                found = [
                    *zip(fetches, (x._t for x in fetched)),
                    *((name, scope.load(name)) for name in inner),
                ]
                yield from ((seen[name], x.float()) for name, x in found if x is not None and x.numel())
            if fetched is None:
                raise ValueError("The calibration data gave no batch. A batch that isn't full is dropped.")

        with state.changed(static=True):
            for calibration, x in values():
                calibration.see(x)
            for calibration, x in values() if self._algo in ("KL", "hist") else ():
                if calibration.has_values:
                    calibration.count(x)
        scope.erase(scope.local_var_names())
        return {name: calibration for name, calibration in seen.items() if calibration.has_values}

    def _weights(self, operands: list[tuple[Operator, Variable]]) -> dict[str, tuple[np.ndarray, int]]:
        """Each one's value, and the axis of its scales."""
        found = {}
        for op, var in operands:
            source = var
            if self._onnx_format and op.type in WEIGHTED and var.op and var.op.type in WEIGHT_ADAPTERS:
                source = op.block._var_recursive(var.op.input("X")[0])
            if source.persistable:
                by_channel = self._weight_type == "channel_wise_abs_max" and op.type in WEIGHTED
                axis = weight_axis(op, var) if by_channel else -1
                found[var.name] = load_variable_data(self._scope, source.name), axis
        return found

    def _note_ranges(
        self,
        measured: list[Operator],
        rounded: set[str],
        seen: dict[str, Calibration],
        weights: dict[str, tuple[np.ndarray, int]],
    ) -> None:
        """`min_max` changes no value. It leaves the ranges for a library to read."""
        ranges: dict[str, Any] = {name: (found.low, found.high) for name, found in seen.items()}
        for name, (weight, axis) in weights.items():
            ranges[name] = [_plain(pick(weight, other_axes(weight, axis)), axis) for pick in (np.min, np.max)]
        for op in measured:
            for name in ranges.keys() & _get_op_input_var_names(op) if op.type in rounded else ():
                note(
                    op,
                    **dict(zip((f"{name}.min", f"{name}.max"), ranges[name])),
                    quantization_type="post_min_max",
                )
            for var in (var for var in float_outputs(op) if var.name in ranges):
                note(op, **dict(zip(("out_min", "out_max"), ranges[var.name])))

    def _rewrite(self, scales: Mapping[str, Any], measured: set[int], rounded: set[str]) -> None:
        scope, place, config, linear = self._scope, self._executor.place, self.quant_config, self._onnx_format
        weighted = (QuantizationTransformPassV2 if linear else QuantizationTransformPass)(
            *(
                scope,
                place,
                self._weight_bits,
                self._activation_bits,
                self._activation_type,
                self._weight_type,
            ),
            quantizable_op_type=config.weight_quant_operation_types,
        )
        others = (AddQuantDequantPassV2 if linear else AddQuantDequantPass)(
            scope,
            place,
            quant_bits=self._activation_bits,
            quantizable_op_type=config.activation_quant_operation_types,
        )
        graph = IrGraph(Graph(self._program.desc), for_test=True)
        parts = graph.all_sub_graphs(for_test=True)
        for part in parts:
            _skip_unmeasured(part, scales, rounded)
            others.apply(weighted.apply(part))
            for op in part.graph.block.ops:
                self._set_scale(op, scales)
                if op.id in measured and not linear:
                    self._note_thresholds(op, scales, op.type in rounded)
        types = [*rounded, *config.observer_operation_types]
        for part in parts:
            if linear:
                QuantWeightPass(scope, place, self._bias_correction).apply(part)
                AddQuantDequantForInferencePass(scope, place, self._activation_bits, types, scales).apply(
                    part
                )
            elif self._freeze_model:
                QuantizationFreezePass(scope, place, self._bias_correction).apply(part)
        self._program = graph.to_program()

    def _set_scale(self, op: Operator, scales: Mapping[str, Any]) -> None:
        is_fake = op.type.startswith(("fake_quantize", "fake_channel_wise_quantize"))
        if (is_fake or op.type == "quantize_linear") and (source := op.input("X")[0]) in scales:
            var = op.block._var_recursive((op.output("OutScale") if is_fake else op.input("Scale"))[0])
            value = np.array(scales[source], numpy_dtype(var.dtype)).reshape(var.shape)
            set_variable_data(self._scope, self._executor.place, var.name, value)

    def _note_thresholds(self, op: Operator, scales: Mapping[str, Any], is_rounded: bool) -> None:
        for var in (var for var in float_outputs(op) if var.name in scales):
            note_output_threshold(op, var.name, float(scales[var.name]))
            if is_rounded:
                note(op, quantization_type=f"post_{self._algo.lower()}")


class PostTrainingQuantizationProgram(PostTrainingQuantization):
    """For a program whose parameters are already in the scope. It takes the other's options by keyword."""

    def __init__(
        self,
        executor: Any,
        program: Program,
        feed_list: Sequence[Any] | None = None,
        fetch_list: Sequence[Any] | None = None,
        scope: Scope | None = None,
        **options: Any,
    ) -> None:
        if feed_list is None or fetch_list is None:
            raise AssertionError("PostTrainingQuantizationProgram needs feed_list and fetch_list.")
        options = {"quantizable_op_type": _OLD_DEFAULT_TYPES, "return_graph": True, **options}
        if options.get("optimize_model"):
            raise NotImplementedError("optimize_model needs an exported model, not a program.")
        super().__init__(executor, None, scope, **options)
        self._program, self._fetch_list = program.clone(), fetch_list
        self._feed_list = [getattr(var, "name", var) for var in feed_list]

    def _load(self) -> None:
        pass

    def _note_thresholds(self, op: Operator, scales: Mapping[str, Any], is_rounded: bool) -> None:
        """The program goes on to training, which measures them again."""


def _plain(values: np.ndarray, axis: int) -> Any:
    return values.tolist() if axis >= 0 else values.item()


def _skip_unmeasured(graph: IrGraph, scales: Mapping[str, Any], rounded: set[str]) -> None:
    """An op in a branch that the data never took has no scale, and stays in floats."""
    for op in graph.graph.block.ops:
        if op.type in rounded and any(var.name not in scales for var in float_inputs(op)):
            op._set_attr("op_namescope", "skip_quant")


def _share_scale(scales: dict[str, Any], names: Sequence[str]) -> None:
    """Give them all the largest of their scales. `name#*#2` or `name#/#2` counts as that multiple of its own."""
    factors = {}
    for text in names:
        name, *rule = text.split("#")
        if name in scales:
            factors[name] = float(rule[1]) ** (1 if rule[0] == "*" else -1) if rule else 1.0
    if factors:
        top = np.max([np.multiply(scales[name], factor) for name, factor in factors.items()], axis=0)
        scales |= {name: (top / factor).tolist() for name, factor in factors.items()}
