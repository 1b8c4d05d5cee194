"""`%load_ext paddle_compat`, and the `%paddle_compat` magic that takes the command's options."""

import argparse
import os
import shlex
import sys
from typing import Any

from .._core.alias import PACKAGE, SWITCH, install
from .._core.children import export_to_children
from .._core.state import state
from .._old_libraries import restore_here_and_in_children
from .hints import hint_for
from .options import apply_options, shared_options


def _magic(line: str) -> None:
    """`%paddle_compat [--api X] [--virtual-gpus N] [--compile]`, before the cells that it is to affect."""
    parser = argparse.ArgumentParser("%paddle_compat", parents=[shared_options()])
    try:
        apply_options(parser.parse_args(shlex.split(line, comments=True)))
    except SystemExit as exit:
        if exit.code:
            raise ValueError(
                f"%paddle_compat can't take {line!r}. The level is still {state.level.name}."
            ) from None
        return
    export_to_children()
    restore_here_and_in_children(state.level.name)
    print(f"paddle_compat behaves as Paddle {state.level.version}.")


def _after_cell(result: Any) -> None:
    if error := getattr(result, "error_in_exec", None):
        if hint := hint_for(error):
            print(hint.replace("Try --api", "Try %paddle_compat --api"), file=sys.stderr)


def load_ipython_extension(shell: Any) -> None:
    if os.environ.get(SWITCH) == "0":
        raise ImportError(
            f"{SWITCH}=0 keeps paddle_compat from being `paddle`. Unset it and restart the kernel."
        )
    if getattr(sys.modules.get("paddle"), "__name__", PACKAGE) != PACKAGE:
        raise ImportError(
            "The real Paddle is already imported. Restart the kernel, and load the extension first."
        )
    install()
    export_to_children()  # For `!python train.py`.
    shell.register_magic_function(_magic, "line", PACKAGE)
    if _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("post_run_cell", _after_cell)
