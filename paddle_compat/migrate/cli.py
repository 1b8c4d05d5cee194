"""The command line: its options, and which module carries out each command."""

import argparse
import sys
from collections.abc import Sequence

from .._core.children import export_to_children
from .._core.level import DEFAULT, LEVELS
from .._core.place import set_virtual_gpus
from .._core.state import set_level, state
from . import convert, run, suite


def _count(text: str) -> int:
    if not text.isdigit():
        raise argparse.ArgumentTypeError(f"must be a count, such as 2, not {text!r}")
    return int(text)


def main(argv: Sequence[str] | None = None) -> int:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--api", choices=LEVELS, help=f"the Paddle release to behave as (default: {DEFAULT})")
    shared.add_argument(
        "--virtual-gpus", type=_count, metavar="N", help="offer N GPU places that compute on the CPU"
    )
    shared.add_argument(
        "--compile", action="store_true", help="run programs, to_static and predictors through torch.compile"
    )
    parser = argparse.ArgumentParser(
        prog="paddle-compat", description="PaddlePaddle programs, unmodified, on PyTorch."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in (("run", run), ("test", suite), ("convert", convert)):
        command = commands.add_parser(name, parents=[shared], help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(main=module.main, parser=command)
    args = parser.parse_args(sys.argv[1:] if argv is None else argv)
    if args.api:
        set_level(args.api)
    if args.virtual_gpus is not None:
        set_virtual_gpus(args.virtual_gpus)
    if args.compile:
        state.update(compiles=True)
    export_to_children()
    return args.main(args)
