"""Rewriting an exported model to compute in 16 bits."""

from collections.abc import Collection
from typing import Any

from .._core import unique_name
from .._core.dtype import FROM_TORCH, TO_TORCH, VarType, dtype_name
from .._core.state import state
from .._formats import models
from .._formats.files import together
from .._formats.parameters import write_combined
from .._formats.program_reader import link_sub_blocks
from .._graph.variable import Variable
from ..static.amp.lists import AutoMixedPrecisionLists
from ..static.amp.rewrite import Rewrite
from .config import LOW_PRECISIONS, PlaceType, PrecisionType

__all__ = ["convert_to_mixed_precision"]

_OP_TYPES = {
    "add": "elementwise_add",
    "subtract": "elementwise_sub",
    "multiply": "elementwise_mul",
    "divide": "elementwise_div",
    "matmul": "matmul_v2 mul",
    "fc": "matmul_v2 matmul mul",
    "conv2d_fusion": "conv2d depthwise_conv2d",
    "fused_conv2d_add_act": "conv2d depthwise_conv2d",
}


def convert_to_mixed_precision(
    model_file: str,
    params_file: str,
    mixed_model_file: str,
    mixed_params_file: str,
    mixed_precision: PrecisionType,
    backend: PlaceType,
    keep_io_types: bool = True,
    black_list: Collection[str] = (),
    *,
    white_list: Collection[str] = (),
) -> None:
    """Write a model whose ops run as AMP's lists say, with 16-bit weights where only 16-bit ops read them.

    `black_list` and `white_list` are op types to run in float32 and in 16 bits. Float32 inputs and results stay so
    with `keep_io_types`, and are otherwise 16-bit.
    """
    if mixed_precision not in LOW_PRECISIONS:
        raise ValueError(f"mixed_precision must be Half or Bfloat16, not {mixed_precision!r}.")
    if backend not in (PlaceType.CPU, PlaceType.GPU):
        raise NotImplementedError(f"backend must be PlaceType.GPU or PlaceType.CPU, not {backend!r}.")
    model = models.read_model(model_file, params_file)
    lower_precision(model, mixed_precision, keep_io_types, black_list, white_list)
    with together():
        models.write_program(mixed_model_file, model.program)
        if model.values:
            write_combined(mixed_params_file, model.values)


def lower_precision(
    model: models.Model,
    precision: PrecisionType,
    keep_io_types: bool,
    black_list: Collection[str],
    white_list: Collection[str],
) -> None:
    """Change the model in place. An op on both lists stays in float32."""
    low, block = FROM_TORCH[LOW_PRECISIONS[precision]], model.program.global_block()
    black, white = _op_types(black_list), _op_types(white_list)
    lists = AutoMixedPrecisionLists(white - black, black, dtype=dtype_name(low))
    ends = {name for name in model.feeds + model.fetches if block.var(name).dtype is VarType.FP32}
    with state.changed(static=True), unique_name.guard("mixed_"):
        _cast_ends(model, ends, VarType.FP32 if keep_io_types else low, "feed")
        Rewrite(model.program, lists, low, "O1").run()
        _cast_ends(model, ends, VarType.FP32 if keep_io_types else low, "fetch")
    _cast_weights(model, low)
    link_sub_blocks(model.program)


def _op_types(names: Collection[str]) -> set[str]:
    """A list may also name an op by its kernel, or as Paddle's passes fuse it."""
    plain = {name.removeprefix("pd_op.").rstrip("_") for name in names}
    return plain | {type for name in plain for type in _OP_TYPES.get(name, "").split()}


def _cast_ends(model: models.Model, names: set[str], dtype: VarType, type: str) -> None:
    """Give each of these inputs or results this type, under the name that it has."""
    block = model.program.global_block()
    ops = model.program._all_ops()
    after_feeds = next(op for op in block.ops if op.type != "feed")
    for end in [op for op in block.ops if op.type == type]:
        outer = block.var((end.output("Out") if type == "feed" else end.input("X"))[0])
        if outer.dtype is dtype or outer.name not in names:
            continue
        fields: dict[str, Any] = {"shape": outer.shape, "dtype": outer.dtype, "lod_level": outer.lod_level}
        inner = Variable(block, name=unique_name.generate(outer.name), **fields)
        for op in ops:
            if op.type not in ("feed", "fetch"):
                op._rename_input(outer.name, inner.name)
                op._rename_output(outer.name, inner.name)
        outer._dtype = dtype
        source, target = (outer, inner) if type == "feed" else (inner, outer)
        cast = block.make_op("cast", {"X": source}, {"Out": target}, {"out_dtype": target.dtype})
        block.place(cast, after_feeds if type == "feed" else end)


def _cast_weights(model: models.Model, low: VarType) -> None:
    """A weight that is only ever read through casts to 16 bits is stored so."""
    ops = model.program._all_ops()
    casts = [op for op in ops if op.type == "cast" and op.attrs["out_dtype"] == low]
    others = [op for op in ops if op not in casts and not op.sub_block]
    wide = {name for op in others for name in op.input_arg_names + op.output_arg_names}
    for name in model.values.keys() - wide:
        if (var := model.program.global_block().vars[name]).dtype is VarType.FP32:
            var._dtype, model.values[name] = low, model.values[name].to(TO_TORCH[low])
    for cast in casts:
        (source,), (target,) = cast.input("X"), cast.output("Out")
        if source in model.values and source not in wide and target not in model.fetches:
            cast.block.erase(cast)
            for op in ops:
                op._rename_input(target, source)
