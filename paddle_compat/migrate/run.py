"""Run a Paddle script or module, with `import paddle` giving paddle_compat."""

import argparse
import os
import runpy
import sys

from .._core.children import TUNE, export_to_children, set_imports_aside
from .._core.choice import choice
from .._core.names.hiding import choose_level
from .._core.state import state
from .._old_libraries import restore_here_and_in_children
from .hints import hint_for
from .own_level import own_level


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
    if choice.level is None:
        # A module such as `paddle.distributed.launch` goes on to run the scripts among its arguments.
        scripts = [word for word in command[1:] if word.endswith(".py")] if args.module else command[:1]
        choose_level(own_level(scripts, command[0] if args.module else ""))
    export_to_children()
    os.environ.setdefault(TUNE, "1")
    set_imports_aside()
    restore_here_and_in_children(state.level.name)
    try:
        if args.module:
            runpy.run_module(command[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(command[0], run_name="__main__")
    except Exception as error:
        _show(error)
        return 1
    return 0


def _show(error: Exception) -> None:
    """The traceback that Python would print, without the launcher's frames, and then a hint if there is one."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        trace = trace.tb_next
    sys.excepthook(type(error), error.with_traceback(trace), trace)
    if hint := hint_for(error):
        print(hint, file=sys.stderr)
