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
    model, low = models.read_model(model_file, params_file), FROM_TORCH[LOW_PRECISIONS[mixed_precision]]
    lists = AutoMixedPrecisionLists(white_list, black_list, dtype=dtype_name(low))
    with state.changed(static=True), unique_name.guard("mixed_"):
        _cast_ends(model, VarType.FP32 if keep_io_types else low, "feed")
        Rewrite(model.program, lists, low, "O1").run()
        _cast_ends(model, VarType.FP32 if keep_io_types else low, "fetch")
    _cast_weights(model, low)
    link_sub_blocks(model.program)
    with together():
        models.write_program(mixed_model_file, model.program)
        if model.values:
            write_combined(mixed_params_file, model.values)


def _cast_ends(model: models.Model, dtype: VarType, type: str) -> None:
    """Give each float input or result this type, under the name that it has."""
    block = model.program.global_block()
    ops = [op for owner in model.program.blocks for op in owner.ops]
    after_feeds = next(op for op in block.ops if op.type != "feed")
    for end in [op for op in block.ops if op.type == type]:
        outer = block.var((end.output("Out") if type == "feed" else end.input("X"))[0])
        if outer.dtype is dtype or outer.dtype not in (VarType.FP32, VarType.FP16, VarType.BF16):
            continue
        if type == "feed" and outer.dtype is not VarType.FP32:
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
    ops = [op for block in model.program.blocks for op in block.ops]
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
