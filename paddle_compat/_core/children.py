"""Passing the alias, the API level and the switches on to child processes."""

import atexit
import gc
import os
import sys
from pathlib import Path

from . import level
from .choice import choice
from .place import VIRTUAL_GPUS
from .state import COMPILE, state

TUNE = "PADDLE_COMPAT_TUNE_PROCESS"
_BOOTSTRAP = str(Path(__file__).parent.parent / "migrate" / "bootstrap")


def export_to_children() -> None:
    """Children in the same `sys.prefix` get `paddle` from us. Another environment keeps its real Paddle."""
    paths = [
        path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path and path != _BOOTSTRAP
    ]
    os.environ["PYTHONPATH"] = os.pathsep.join([_BOOTSTRAP, *paths])
    os.environ["PADDLE_COMPAT_PREFIX"] = sys.prefix
    is_default = choice.level is None and state.level.name == level.DEFAULT
    os.environ[level.VARIABLE] = "" if is_default else state.level.name
    os.environ[VIRTUAL_GPUS] = str(state.virtual_gpus)
    os.environ[COMPILE] = str(int(state.compiles))


def may_tune_process() -> bool:
    """Whether malloc and the garbage collector are ours to set, as under `paddle-compat run`."""
    return os.environ.get(TUNE) == "1"


def set_imports_aside() -> None:
    """If the process is ours, spare each full collection a tenth of a second's walk over torch's objects."""
    if may_tune_process():
        gc.freeze()
        atexit.register(gc.unfreeze)  # The last collection closes the files that a program left open.
