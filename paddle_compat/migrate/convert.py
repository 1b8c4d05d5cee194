"""Convert an exported model, or a checkpoint, to a file that needs no Paddle."""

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
    parser.add_argument("--to", required=True, choices=("pt2", "onnx", "safetensors"))
    parser.add_argument("-o", "--output", help="the file to write (default: beside the model)")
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


def _weights(path: str, is_checkpoint: bool) -> dict[str, Any]:
    import numpy as np

    from .._core.arrays import from_numpy
    from ..io.checkpoints import exported_arrays, load

    content = load(path, return_numpy=True) if is_checkpoint else exported_arrays(path, {})
    if not isinstance(content, dict) or not all(isinstance(value, np.ndarray) for value in content.values()):
        raise ValueError(f"{path} holds more than named arrays, and safetensors holds only those.")
    return {name: from_numpy(array, copy=False) for name, array in content.items()}


def main(args: argparse.Namespace) -> int:
    from .._formats import models
    from .._formats.safetensors_files import write_safetensors
    from ..interop.checking import Reference

    if args.fixed and not (args.shape or args.inputs):
        args.parser.error("--fixed needs --shape or --inputs")
    try:
        is_checkpoint = args.to == "safetensors" and args.model.endswith(".pdparams")
        source, params = (args.model, "") if is_checkpoint else models.locate(args.model)
        output = args.output or f"{os.path.splitext(source)[0]}.{args.to}"
        if args.to == "safetensors":
            write_safetensors(output, _weights(source, is_checkpoint))
        else:
            from ..interop.writing import write_onnx, write_pt2

            model = models.read_model(source, params)
            reference = Reference(model, dict(args.shape), args.fixed, args.inputs and _example(args.inputs))
            print((write_pt2 if args.to == "pt2" else write_onnx)(output, model, reference))
    except (ValueError, OSError, NotImplementedError, ImportError) as error:
        args.parser.exit(1, f"paddle-compat convert: {error}\n")
    print(f"Wrote {output}")
    return 0
