"""The command line: which module carries out each command."""

import argparse
import os
import sys
from collections.abc import Sequence

from .._core.level import LEVELS
from . import convert, doctor, install, run, suite
from .diff import command as diff
from .options import apply_options, shared_options
from .scan import command as scan

_MODULES = {"run": run, "test": suite, "scan": scan, "diff": diff, "doctor": doctor, "convert": convert}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddle-compat", description="PaddlePaddle programs, unmodified, on PyTorch."
    )
    parser.add_argument("--version", action="version", version=f"paddle-compat {doctor.own_version()}")
    parser.set_defaults(api=None, virtual_gpus=None, compile=False)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _MODULES.items():
        parents = [] if module is scan else [shared_options()]
        command = commands.add_parser(name, parents=parents, help=module.__doc__, description=module.__doc__)
        if module is not doctor:
            module.add_arguments(command)
        command.set_defaults(main=module.main, parser=command)
    for function in (install.install, install.uninstall):
        command = commands.add_parser(function.__name__, help=function.__doc__, description=function.__doc__)
        if function is install.install:
            command.add_argument(
                "--api", choices=LEVELS, help="the Paddle release to behave as, and to show pip"
            )
        command.set_defaults(main=function, parser=command)
    return parser


def parse(words: Sequence[str]) -> argparse.Namespace:
    # argparse can't take a script's arguments after options that themselves follow the script.
    end = words.index("--") if "--" in words and words[0] == "diff" else len(words)
    args = make_parser().parse_args(words[:end])
    if args.command == "diff":
        args.arguments += words[end + 1 :]
    return args


def main(argv: Sequence[str] | None = None) -> int:
    args = parse(sys.argv[1:] if argv is None else argv)
    apply_options(args)
    try:
        return args.main(args)
    except BrokenPipeError:  # As under `scan | head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
