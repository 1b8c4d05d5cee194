"""Convert an exported model, or a checkpoint, to torch source or a file that needs no Paddle."""

import argparse
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch


def _shape(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    if not name or not all(size.isdigit() for size in sizes.split(",")):
        raise argparse.ArgumentTypeError(f"must be a name and sizes, such as x=2,3,64,96, not {text!r}")
    return name, [int(size) for size in sizes.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model's folder, prefix or file; for safetensors, also a .pdparams")
    parser.add_argument("--to", required=True, choices=("torch", "pt2", "onnx", "safetensors"))
    parser.add_argument(
        "-o", "--output", help="the file to write, or for torch the folder (default: beside the model)"
    )
    parser.add_argument(
        "--layout",
        choices=("paddle", "torch"),
        help="for safetensors: whose layout and names (default: paddle)",
    )
    parser.add_argument(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="NAME=2,3,64,96",
        help="an input shape to trace and check with; a free size stays free unless it is given as 1",
    )
    parser.add_argument(
        "--inputs", metavar="FILE.npz", help="real inputs by name, for a model that refuses made-up ones"
    )
    parser.add_argument("--fixed", action="store_true", help="fix every size that --shape or --inputs gives")


def _example(path: str) -> "dict[str, torch.Tensor]":
    import zipfile

    import numpy as np

    from .._core.arrays import from_numpy

    with open(path, "rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError(f"{path} is not a .npz file. Write one with numpy.savez(path, name=array).")
    with np.load(path) as arrays:
        return {name: from_numpy(array) for name, array in arrays.items()}


def _write_weights(output: str, path: str, is_checkpoint: bool, layout: str | None) -> None:
    import numpy as np

    from .._core.arrays import from_numpy
    from .._formats.checkpoint import NAME_TABLE
    from .._formats.functions import read_functions
    from .._formats.models import PARAMS_SUFFIX
    from .._formats.safetensors_files import write_safetensors
    from ..io.checkpoints import exported_arrays, load

    content = (
        load(path, return_numpy=True, keep_name_table=True) if is_checkpoint else exported_arrays(path, {})
    )
    names: Any = content.pop(NAME_TABLE, {}) if isinstance(content, dict) else {}
    if not isinstance(content, dict) or not all(isinstance(value, np.ndarray) for value in content.values()):
        raise ValueError(f"{path} holds more than named arrays, and safetensors holds only those.")
    tensors = {name: from_numpy(array, copy=False) for name, array in content.items()}
    if layout == "torch":
        from ..interop.torch_layout import in_torch_layout

        export = path.removesuffix(".pdparams") + PARAMS_SUFFIX if is_checkpoint else path
        functions, details = read_functions(export, None, None) if os.path.exists(export) else ({}, {})
        relaid = in_torch_layout(tensors, names, functions.get("forward"), details)
        tensors = relaid.tensors
        print(relaid.report())
    write_safetensors(output, tensors)


def main(args: argparse.Namespace) -> int:
    from .._formats import models
    from .._formats.functions import read_functions
    from ..interop.checking import Reference

    if args.fixed and not (args.shape or args.inputs):
        args.parser.error("--fixed needs --shape or --inputs")
    if args.layout and args.to != "safetensors":
        args.parser.error("--layout is for --to safetensors")
    try:
        is_checkpoint = args.to == "safetensors" and args.model.endswith(".pdparams")
        source = args.model if is_checkpoint else models.locate(args.model)[0]
        output = args.output or f"{os.path.splitext(source)[0]}{'_' if args.to == 'torch' else '.'}{args.to}"
        if args.to == "safetensors":
            _write_weights(output, source, is_checkpoint, args.layout)
        else:
            functions, details = read_functions(source, None, None)
            model = functions["forward"]
            reference = Reference(model, dict(args.shape), args.fixed, args.inputs and _example(args.inputs))
            if args.to == "torch":
                from ..interop.source import write_source

                print(write_source(output, model, details, reference))
            else:
                from ..interop.writing import write_onnx, write_pt2

                print((write_pt2 if args.to == "pt2" else write_onnx)(output, model, reference))
    except (ValueError, OSError, NotImplementedError, ImportError) as error:
        args.parser.exit(1, f"paddle-compat convert: {error}\n")
    print(f"Wrote {output}")
    return 0
