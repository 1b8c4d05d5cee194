"""Run a Paddle script or module, with `import paddle` giving paddle_compat."""

import argparse
import os
import runpy
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="a module, then its arguments")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script, then its arguments")


def main(args: argparse.Namespace) -> int:
    command = (args.module or []) + args.script
    if command[:1] == ["--"]:
        del command[0]
    if not command:
        args.parser.error("give a script, or -m and a module")
    if args.module is None and not os.path.exists(command[0]):
        args.parser.error(f"there is no file {command[0]!r}")
    sys.argv = command
    # As Python does, put the script's folder first, in place of the one that this command started with.
    folder = os.getcwd() if args.module else os.path.dirname(os.path.realpath(command[0]))
    sys.path[: 0 if getattr(sys.flags, "safe_path", False) else 1] = [folder]
    if args.module:
        runpy.run_module(command[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(command[0], run_name="__main__")
    return 0
