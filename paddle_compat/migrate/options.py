"""The options that choose how a program runs. The commands and the notebook magic share them."""

import argparse

from .._core.level import DEFAULT, LEVELS
from .._core.names.hiding import choose_level
from .._core.place import set_virtual_gpus
from .._core.state import state


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a count, such as 2, not {text!r}")
    return int(text)


def shared_options() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument(
        "--api",
        choices=LEVELS,
        help=f"the Paddle release to behave as (default: the program's own, or {DEFAULT})",
    )
    shared.add_argument(
        "--virtual-gpus", type=count, metavar="N", help="offer N GPU places that compute on the CPU"
    )
    shared.add_argument(
        "--compile", action="store_true", help="run programs, to_static and predictors through torch.compile"
    )
    return shared


def apply_options(args: argparse.Namespace) -> None:
    if args.api:
        choose_level(args.api)
    if args.virtual_gpus is not None:
        set_virtual_gpus(args.virtual_gpus)
    if args.compile:
        state.update(compiles=True)
